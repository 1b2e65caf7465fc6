"""What users hold and call: thin fronts on the layers below."""

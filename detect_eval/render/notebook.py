"""A result in a notebook: the summary of the command, as HTML that takes the notebook's own colours."""

from io import StringIO

from rich.console import Console

from detect_eval.errors import as_keywords
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import report_of
from detect_eval.render.terminal import summary_lines

# The classes keep MathJax from taking a name with dollar signs for a formula.
_FRAME = '<pre class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap">{code}</pre>'


def summary_html(run: Evaluation) -> str:
    console = Console(file=StringIO(), record=True, force_jupyter=False, soft_wrap=True)
    for line in summary_lines(run, report_of(run, as_keywords), list(map(run.relative, run.sources)), as_keywords):
        console.print(line)
    return console.export_html(inline_styles=True, code_format=_FRAME)

"""``python -m detect_eval``."""

from detect_eval.cli.main import main

if __name__ == "__main__":
    main()

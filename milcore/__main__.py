"""`python -m milcore` is the `milcore` command."""

from milcore.cli import main

raise SystemExit(main())

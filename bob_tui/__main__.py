import sys

from bob_tui.cli.main import main

sys.exit(main())

from fairseq_align.cli.main import main

raise SystemExit(main())

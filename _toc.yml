format: jb-book
root: book/introduction
parts:
  - caption: Chapters
    chapters:
      - file: notebooks/datasets
      - file: notebooks/serve
      - file: notebooks/multigraph
      - file: notebooks/voting
      - file: notebooks/graphwords
      - file: notebooks/scoreboard
      - file: notebooks/network
  - caption: How to
    chapters:
      - file: book/install
      - file: book/search
      - file: book/rerun
      - file: book/sweep
      - file: book/own-data
      - file: book/benchmarks
      - file: book/compare
      - file: book/inspect
      - file: book/own-signature
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/methods
      - file: book/api
      - file: book/performance
      - file: book/records
      - file: book/index-format
      - file: book/structure
      - file: book/references

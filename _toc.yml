format: jb-book
root: book/introduction
parts:
  - caption: Chapters
    chapters:
      - file: notebooks/datasets
      - file: notebooks/serve
      - file: notebooks/multigraph
  - caption: How to
    chapters:
      - file: book/rerun
      - file: book/own-data
      - file: book/benchmarks
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/api
      - file: book/performance
      - file: book/records
      - file: book/references

title: Three image-retrieval papers, rerun
author: The cbirbook contributors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, .venv, lib, tests, benchmarks, .*_cache]

execute:
  execute_notebooks: force
  timeout: -1  # a chapter on a full benchmark takes as long as it takes
  stderr_output: warn

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  home_page_in_navbar: true

launch_buttons:
  binderhub_url: ""

sphinx:
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    html_css_files: [cbirbook.css]
    html_static_path: [book/_static]
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    strip_signature_backslash: true  # or the API shows sigma_ without its underscore
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code

title: Greedy Pursuit
author: the Greedy Pursuit contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, _build, build, dist, labs, "handout*", ".*_cache", .hypothesis, "**.ipynb_checkpoints"]

execute:
  execute_notebooks: "off"  # `make refresh` stores the outputs, and `make test` checks them

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [book/references.bib]

latex:
  use_jupyterbook_latex: false

sphinx:
  local_extensions:
    pursuitbook: book/_ext
  config:
    # Replace the default list to exclude sphinx_thebe, whose script throws on every page.
    extensions:
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_book_theme
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
      - pursuitbook
    language: en
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_google_docstring: false
    napoleon_use_ivar: true
    napoleon_use_rtype: false
    bibtex_reference_style: round
    bibtex_default_style: plain
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    nb_render_markdown_format: myst
    numfig_format: {figure: "Figure %s."}
    copybutton_prompt_text: '>>> ?|\.\.\. ?'  # copy examples without prompts or output
    copybutton_prompt_is_regexp: true
    templates_path: [book/_ext/pursuitbook/site/templates]
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [explorer.js, reading.js]
    html_theme_options:
      navbar_persistent: []  # the sidebar already has a search box
      home_page_in_toc: true
      search_bar_text: Search this book

name: SkillX review
description: Lint a folder of agent skills, and say what a pull request changes in them.
branding:
  icon: check-square
  color: green

inputs:
  library:
    description: The folder of cards. By default the nearest of skills, .claude/skills and .agents/skills.
    default: ""
  since:
    description: Fail only for findings that are new since this commit. Set it to "" to fail for all of them.
    default: ${{ github.event.pull_request.base.sha }}
  strict:
    description: Whether warnings fail the job too.
    default: "false"
  sarif:
    description: A file to write the findings to as SARIF, for code scanning.
    default: ""
  diff:
    description: Whether to put the changes since that commit into the job's summary.
    default: "true"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    # From the Action's own checkout, so that the version in `uses:` is the version that runs.
    # With -I, Python imports nothing from the repository under review.
    - name: Install SkillX
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/skillx"
        if [ "$RUNNER_OS" = Windows ]; then bin="$RUNNER_TEMP/skillx/Scripts"; else bin="$RUNNER_TEMP/skillx/bin"; fi
        "$bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        echo "SKILLX_BIN=$bin" >> "$GITHUB_ENV"
    - name: Review the cards
      shell: bash
      env:
        SKILLX_LIBRARY: ${{ inputs.library }}
        SINCE: ${{ inputs.since }}
        STRICT: ${{ inputs.strict }}
        SARIF: ${{ inputs.sarif }}
        DIFF: ${{ inputs.diff }}
      run: |
        doctor=("$SKILLX_BIN/skillx" doctor)
        if [ -n "$SINCE" ]; then doctor+=("--since=$SINCE"); fi
        if [ "$STRICT" = true ]; then doctor+=(--strict); fi
        status=0
        "${doctor[@]}" --format github || status=$?
        if [ -n "$SARIF" ]; then "${doctor[@]}" --format sarif > "$SARIF" || status=$?; fi
        if [ -n "$SINCE" ] && [ "$DIFF" = true ]; then
          "$SKILLX_BIN/skillx" diff --format markdown -- "$SINCE" >> "$GITHUB_STEP_SUMMARY" || status=$?
        fi
        exit "$status"

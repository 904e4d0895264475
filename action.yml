name: chartproof
description: Says what a pull request does to the Helm releases of Flux, Argo CD, helmfile, Terraform or Pulumi, in one comment.
branding: {icon: check-square, color: blue}

inputs:
  checks:
    description: chartproof's arguments, one check on each line. {base} is the commit that the pull request goes into.
    default: diff --base {base} --fail-on render-failed,invalid,unserved,rejected,blocked,data-loss,stuck,dangling
  plan:
    description: A file from `terraform show -json`, `tofu show -json` or `pulumi preview --json`, to check in place of `--base {base}`.
    default: ""
  working-directory:
    description: The folder that holds chartproof.yaml.
    default: .
  version:
    description: The release to install, such as v0.1.0. By default it is this action's own.
    default: ""
  sha256:
    description: The digest that the release's archive must have. By default it is taken from the release's SHA256SUMS.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  token:
    description: The token that writes the comment. It needs the permission `pull-requests`.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 for no findings that fail, 1 for findings, 2 if something could not be checked.
    value: ${{ steps.check.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: python3 -X utf8 "$GITHUB_ACTION_PATH/scripts/action"
      env:
        INPUT_CHECKS: ${{ inputs.checks }}
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_FOLDER: ${{ inputs.working-directory }}
        ACTION_MATRIX: ${{ toJSON(matrix) }}
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}

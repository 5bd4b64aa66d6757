# Doctor reads the whole library, because a change to one card can break another's link or reference.
- id: skillx-doctor
  name: skillx doctor
  description: Lint agent skills, and fail for what this commit would add.
  entry: skillx doctor
  args: [--since=HEAD]
  language: python
  files: '(?i)(^|/)(skills/|skill\.md$|candidate\.md$|tool\.yaml$|skillx\.toml$)'
  pass_filenames: false

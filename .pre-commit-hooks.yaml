# Doctor reads the whole library, because a change to one card can break another's link or reference.
- id: skillx-doctor
  name: skillx doctor
  description: Lint agent skills, and fail for what this commit would add.
  entry: skillx doctor
  args: [--since=HEAD]
  language: python
  always_run: true # A commit that only deletes files would match no pattern.
  pass_filenames: false

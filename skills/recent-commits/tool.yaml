parameters:
  type: object
  properties:
    path:
      type: string
      format: path
      default: .
      description: A file or folder in the working folder.
    since:
      type: string
      format: date
      description: The earliest day, as YYYY-MM-DD.
    limit:
      type: integer
      minimum: 1
      maximum: 200
      default: 20
executor:
  command:
    - git
    - log
    - --no-merges
    - --format=%h %cs %s
    - --max-count={{limit}}
    - --since={{since}} 00:00
    - --
    - "{{path}}"
idempotent: true

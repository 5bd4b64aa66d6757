parameters:
  type: object
  properties:
    unit:
      type: string
      enum: [day, week, month, quarter, year]
    offset:
      type: integer
      minimum: -1000
      maximum: 1000
      description: 0 for the current period, -1 for the one before, 1 for the next.
    today:
      type: string
      format: date
      description: The user's date, as YYYY-MM-DD. By default, this machine's.
  required: [unit, offset]
executor:
  python: tool.py:run
idempotent: true
triggers:
  forbid: [fiscal, 财年]

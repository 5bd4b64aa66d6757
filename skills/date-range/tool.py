from datetime import date, timedelta

MONTHS = {"month": 1, "quarter": 3, "year": 12}


def run(unit: str, offset: int, today: str | None = None) -> dict[str, str | int]:
    day = date.fromisoformat(today) if today else date.today()
    first, after = start(day, unit, offset), start(day, unit, offset + 1)
    return {"first": str(first), "last": str(after - timedelta(1)), "days": (after - first).days, "today": str(day)}


def start(day: date, unit: str, offset: int) -> date:
    if unit == "day":
        return day + timedelta(offset)
    if unit == "week":
        return day + timedelta(7 * offset - day.weekday())
    length = MONTHS[unit]
    year, month = divmod(((12 * day.year + day.month - 1) // length + offset) * length, 12)
    return date(year, month + 1, 1)

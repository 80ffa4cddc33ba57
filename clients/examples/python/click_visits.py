"""Drops the events that were delivered again, and cuts each user's clicks into visits."""

import warpmill as wm


def click_visits(
    event: wm.Array, user: wm.Array, time: wm.Array, page: wm.Array, gap: int
) -> tuple[wm.Array, ...]:
    """For each visit: its user, start, duration, clicks, and first and last page. Then for each
    click its visit, or -1 if it was dropped. A pause longer than `gap` ends a visit.
    """
    kept = wm.sort(wm.unique_all(event).indices)
    (user, time), (origin,), _ = wm.sort_by([user[kept], time[kept]], [kept])

    another_user = (wm.arange(user.size) == 0) | (wm.adjacent_difference(user) != 0)
    visit = wm.cumulative_sum(another_user | (wm.adjacent_difference(time) > gap)) - 1
    visits = wm.runs(visit)
    first, last = visits.offsets, visits.offsets + visits.lengths - 1

    start, pages = time[first], (page[origin[first]], page[origin[last]])
    label = wm.scatter(wm.full(event.size, -1), origin, visit)
    return user[first], start, time[last] - start, visits.lengths, *pages, label


if __name__ == "__main__":
    with wm.connect():
        found = click_visits(
            event=wm.asarray([1, 2, 2, 3, 4]),
            user=wm.asarray([7, 7, 7, 5, 7]),
            time=wm.asarray([0, 20, 20, 30, 900]),
            page=wm.asarray([10, 11, 11, 10, 12]),
            gap=60,
        )
        *visits, label = wm.compute(*found)
    for user, start, duration, clicks, first, last in zip(*visits, strict=True):
        print(f"user {user} at {start}: {clicks=:d} {duration=:d} pages {first} to {last}")
    print("visit of each click:", label)

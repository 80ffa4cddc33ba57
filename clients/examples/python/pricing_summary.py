"""The shape of TPC-H query 1: a filter, groups by two keys, exact money, one nullable column."""

import numpy as np

import warpmill as wm


def pricing_summary(
    shipped: wm.Array,
    flag: wm.Array,
    status: wm.Array,
    quantity: wm.Array,
    cents: wm.Array,
    discount: wm.Array,
    has_discount: wm.Array,
    tax: wm.Array,
    cutoff: int,
) -> tuple[wm.Array, ...]:
    """For each flag and status: those, lines, quantity, charge and mean discount.

    Discount and tax are in percent, so the charge is in ten-thousandths of a cent.
    """
    due = shipped <= cutoff
    discount = wm.where(has_discount, discount, 0)
    charge = cents * (100 - discount) * (100 + tax.astype("int64"))

    sums = [wm.Aggregate("sum", x[due]) for x in (quantity, charge, discount, has_discount)]
    groups = wm.group_by([flag[due], status[due]], ["count", *sums])
    lines, quantities, charges, discounts, discounted = groups.aggregates
    return *groups.keys, lines, quantities, charges, discounts / discounted


if __name__ == "__main__":
    with wm.connect():
        summary = pricing_summary(
            shipped=wm.asarray([10, 11, 12, 99]),
            flag=wm.asarray(np.frombuffer(b"RARA", "uint8")),
            status=wm.asarray(np.frombuffer(b"FFFO", "uint8")),
            quantity=wm.asarray([1, 2, 3, 4]),
            cents=wm.asarray([1000, 2500, 400, 900]),
            discount=wm.asarray([10, 5, 77, 0]),
            has_discount=wm.asarray([True, True, False, True]),
            tax=wm.asarray([0, 8, 0, 2]),
            cutoff=30,
        )
        rows = zip(*wm.compute(*summary), strict=True)
    for flag, status, lines, quantity, charge, discount in rows:
        print(f"{flag:c}{status:c}: {lines=:d} {quantity=:d} ${charge / 1e6:.2f} {discount:g}% off")

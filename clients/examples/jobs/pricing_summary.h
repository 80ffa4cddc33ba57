// The shape of TPC-H query 1: a filter, groups by two keys, exact money, and one nullable column.
#pragma once

#include <cstdint>
#include <vector>

#include "warpmill/operations.h"

namespace warpmill::examples {

struct OrderLines {
  Array shipped;  // A day.
  Array flag;
  Array status;
  Array quantity;
  Array cents;     // INT64.
  Array discount;  // In percent, and meaningless unless `has_discount`.
  Array has_discount;
  Array tax;  // In percent.
};

// A row for each flag and status, in their order.
struct PricingSummary {
  Array flag;
  Array status;
  Array lines;
  Array quantity;
  Array charge;  // In ten-thousandths of a cent.
  Array mean_discount;
};

inline PricingSummary SummarizePricing(const OrderLines& lines, int32_t cutoff) {
  const auto due = [in_time = lines.shipped <= cutoff](const Array& column) {
    return Select(column, in_time);
  };
  const Array discount = Where(lines.has_discount, lines.discount, 0);
  const Array charge = lines.cents * (100 - discount) * (100 + Cast(lines.tax, Type::kInt64));

  const Groups groups =
      GroupBy({due(lines.flag), due(lines.status)}, {{Operator::kCount},
                                                     {Operator::kSum, due(lines.quantity)},
                                                     {Operator::kSum, due(charge)},
                                                     {Operator::kSum, due(discount)},
                                                     {Operator::kSum, due(lines.has_discount)}});
  const std::vector<Array>& totals = groups.aggregates;
  return {.flag = groups.keys[0],
          .status = groups.keys[1],
          .lines = totals[0],
          .quantity = totals[1],
          .charge = totals[2],
          .mean_discount = totals[3] / totals[4]};
}

}  // namespace warpmill::examples

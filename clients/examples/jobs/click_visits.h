// Drops the events that were delivered again, and cuts each user's clicks into visits.
#pragma once

#include <cstdint>

#include "warpmill/operations.h"

namespace warpmill::examples {

struct Clicks {
  Array event;
  Array user;
  Array time;
  Array page;
};

// All but `label` have an element for each visit, in order of user and then time.
struct Visits {
  Array user;
  Array start;
  Array duration;
  Array clicks;
  Array first_page;
  Array last_page;
  Array label;  // For each click, its visit, or -1 if it was dropped.
};

// A pause longer than `gap` ends a visit.
inline Visits FindVisits(const Clicks& clicks, int64_t gap) {
  const Array kept = Sort(Unique(clicks.event).indices);
  const SortedRows rows =
      SortByKeys({{Gather(clicks.user, kept)}, {Gather(clicks.time, kept)}}, {kept});
  const Array& user = rows.keys[0];
  const Array& time = rows.keys[1];
  const Array& origin = rows.values[0];

  const Array opens =
      Arange(Length(user)) == 0 || AdjacentDifference(user) != 0 || AdjacentDifference(time) > gap;
  const Array visit = CumulativeSum(opens) - 1;
  const Runs visits = FindRuns({visit});
  const Array& first = visits.offsets;
  const Array last = first + visits.lengths - 1;
  const Array start = Gather(time, first);
  return {.user = Gather(user, first),
          .start = start,
          .duration = Gather(time, last) - start,
          .clicks = visits.lengths,
          .first_page = Gather(clicks.page, Gather(origin, first)),
          .last_page = Gather(clicks.page, Gather(origin, last)),
          .label = Scatter(Fill(-1, Length(clicks.event)), origin, visit)};
}

}  // namespace warpmill::examples

// An array cut into consecutive segments.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "server/plan/primitives.h"
#include "server/plan/steps/context.h"
#include "server/plan/views.h"
#include "warpmill/v1/segments.pb.h"

namespace warpmill::plan {

// Elements that fall into sets, each of which is folded on its own.
class Grouping {
 public:
  // An empty set gives what a fold of nothing does. An index counts from the array's start.
  virtual Folded Reduce(Value array, Fold fold) const = 0;
  virtual Value Lengths() const = 0;

 protected:
  ~Grouping() = default;
};

class Segments final : public Grouping {
 public:
  // Those that `step.segments` describes, if it is set. `array`, which may be a scalar, gets a
  // length that has been checked against them.
  template <class Step>
  static absl::StatusOr<std::optional<Segments>> Of(const Step& step, Value& array,
                                                    const StepContext& context) {
    if (step.has_segments()) return Read(step.segments(), array, context.Inside("segments"));
    array = AsArray(array);
    return std::nullopt;
  }

  // A segment for each run of rows in which all keys are equal. With `nans_tie`, so are NaNs.
  static Segments OfRuns(const Values& keys, bool nans_tie = false);

  // For each element.
  Value heads() const { return heads_; }  // Whether it is the first of its segment.
  Value Tails() const;
  Value Ids() const;  // Rises by one from each segment that has elements to the next.
  Value OwnStarts() const;

  // For each segment.
  Value starts() const { return starts_; }
  Value Lengths() const override;
  Bounds ToBounds() const;
  Folded Reduce(Value array, Fold fold) const override;

 private:
  Segments(Value heads, Value starts, std::optional<Value> offsets = {},
           std::optional<Bounds> bounds = {})
      : heads_(heads), starts_(starts), offsets_(offsets), bounds_(bounds) {}

  static absl::StatusOr<std::optional<Segments>> Read(const v1::Segments& segments, Value& array,
                                                      const StepContext& context);
  static Segments OfOffsets(Value offsets, Value length, const StepContext& context);
  static Segments OfLength(Value each, Value length);

  bool is_even() const { return bounds_ && bounds_->value.is_scalar(); }

  Value heads_;
  Value starts_;
  // Unless the segments are runs.
  std::optional<Value> offsets_;
  std::optional<Bounds> bounds_;
};

}  // namespace warpmill::plan

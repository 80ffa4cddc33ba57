// Turns arbitrary bytes into the steps of a plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "warpmill/v1/plan.pb.h"

namespace warpmill::fuzz {

// It fills messages by reflection, so a new kind of step or field is drawn with no change here. Its
// choices lean towards what is valid, but any may be wrong.
class PlanDrawer {
 public:
  explicit PlanDrawer(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool exhausted() const { return bytes_.empty(); }
  bool OneIn(size_t count) { return Below(count) == count - 1; }

  v1::Step DrawInput();
  // A step of any other kind. Its operands are among `names`, of which there is at least one.
  v1::Step DrawStep(std::span<const std::string> names);

 private:
  using Field = google::protobuf::FieldDescriptor;
  using Message = google::protobuf::Message;

  // Zero once the bytes have run out.
  size_t Below(size_t bound);
  int64_t Integer();
  double Real();
  const std::string& Name();

  void Fill(Message& message, int depth);
  void FillCall(v1::Call& call, int depth);
  void Draw(Message& message, const Field& field, int depth);

  std::span<const uint8_t> bytes_;
  std::span<const std::string> names_;
  size_t length_ = 0;  // Of the last input, which the next is likely to share.
};

}  // namespace warpmill::fuzz

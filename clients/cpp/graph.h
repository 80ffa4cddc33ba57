// The nodes behind lazy arrays.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "warpmill/array.h"
#include "warpmill/v1/plan.pb.h"

namespace warpmill::internal {

class Handle;

inline v1::Type ToWire(std::optional<Type> type) {
  return type ? static_cast<v1::Type>(*type) : v1::TYPE_UNSPECIFIED;
}
inline Type FromWire(v1::Type type) { return static_cast<Type>(type); }

// Elements that exist already: here, or on the device if there is a handle.
struct Input {
  Type type;
  size_t length;
  bool scalar = false;
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
  std::shared_ptr<const Handle> handle;
};

// An element-wise function of the node's operands.
struct Call {
  v1::Function function;
  std::optional<Type> type;
};

// The number of elements in the node's one operand.
struct LengthOf {};

// How a step's message refers to the arrays that it reads.
class Operands {
 public:
  virtual std::string Name(const Array& array) = 0;
  virtual v1::Expression Expression(const Array& array) = 0;

 protected:
  ~Operands() = default;
};

// Fills in all of a step but its results. It asks `Operands` for the same arrays on every call.
using WriteStep = std::function<void(v1::Step&, Operands&)>;

struct Node {
  struct Operand {
    Array array;
    bool by_name;  // Rather than as an expression.
  };
  using Kind = std::variant<Input, v1::Constant, Call, LengthOf, WriteStep>;

  Kind kind;
  std::vector<Operand> operands;
};

// The one way into an Array.
class Graph {
 public:
  // A node of one result.
  static Array Add(Node::Kind kind, std::vector<Array> arguments = {});
  static Array AddLength(const Array& array);
  static std::vector<Array> AddStep(size_t results, WriteStep write);
  static Resident AddResident(const v1::Array& array, std::shared_ptr<const Handle> handle);

  static const Node& node(const Array& array) { return *array.node_; }
  static int result(const Array& array) { return array.result_; }
  static const Input& input(const Resident& array) { return std::get<Input>(node(array).kind); }
};

}  // namespace warpmill::internal

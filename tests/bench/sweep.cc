#include "tests/bench/sweep.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace warpmill::bench {
namespace {

struct Range {
  double least;
  double most;

  // The odd number that lies `share` of the way on a logarithmic scale.
  int64_t At(double share) const { return std::llround(least * std::pow(most / least, share)) | 1; }
};

// So many rows of one operation. Types and variants are lists of words.
struct Block {
  int rows;
  std::string_view operation;
  std::string_view types;
  std::string_view variants;
  Range counts;
  // Of the N in a variant, which also stays below about half the count. That it is odd keeps a
  // histogram's inner edges off the integers, where the two sides may round differently.
  Range parameters = {1, 1e6};
};

constexpr Range kShort = {1e3, 1e6};
constexpr Range kLong = {1e6, 3e8};
constexpr Range kAnyLength = {1e3, 3e8};
constexpr Range kHuge = {9e8, 1e9};
constexpr Range kSegmented = {1e3, 6e7};  // Their offsets are made on the host.

constexpr std::string_view kAllTypes = "u8 u16 u32 u64 i8 i16 i32 i64 f32 f64";
constexpr std::string_view kWords = "u32 u64 i32 i64 f32 f64";

constexpr std::string_view kPlainKeys =
    "uniform sorted reversed constant few-valued half-constant outliers periodic-N nearly-sorted";
constexpr std::string_view kHardKeys =
    "clusters-2 clusters-100 clusters-N magnitudes sparse-bits zipf groups-N runs-N organ-pipe";
constexpr std::string_view kMixedKeys =
    "uniform sorted reversed constant few-valued half-constant outliers periodic-N clusters-N "
    "magnitudes sparse-bits zipf";
constexpr std::string_view kShares = "percent-3 percent-20 half percent-80 percent-99 one-in-N";
constexpr std::string_view kRuns = "runs-2 runs-5 runs-N runs-N uniform constant half-constant";

constexpr Block kBlocks[] = {
    {30, "sort", kAllTypes, kPlainKeys, kShort},
    {50, "sort", kAllTypes, kPlainKeys, kLong},
    {9, "sort", kWords, kHardKeys, kShort},
    {36, "sort", kWords, kHardKeys, kLong},
    {4, "sort", "f32 f64", "normal lognormal", kAnyLength},
    {6, "sort", "u64 i64", "timestamps clustered below-N", kAnyLength},
    {4, "sort", "u16 i32 u64 f64", "uniform zipf outliers magnitudes", kHuge},
    {24, "sort-pairs", "u32+u32 i32+u64 f32+u32 u64+u32 i64+f64 f64+u32", kMixedKeys, kAnyLength},
    {24, "argsort", kWords, kMixedKeys, kAnyLength},
    {18, "top-k", "f32 i64",
     "k1 kN kN kN+sorted kN+reversed kN+constant kN+few-valued kN+outliers kN+clusters-2",
     kAnyLength},
    {10, "sum", kAllTypes, "uniform constant", kAnyLength},
    {10, "argmax", kAllTypes, "uniform sorted reversed constant few-valued", kAnyLength},
    {20, "scan", kAllTypes, "uniform sorted constant", kAnyLength},
    {1, "scan", "i32", "uniform", kHuge},
    {20, "select", kAllTypes, kShares, kAnyLength},
    {4, "select", kAllTypes, "half+sorted half+half-constant percent-20+runs-N", kLong},
    {1, "select", "f32", "percent-20", kHuge},
    {6, "partition", "u32", kShares, kAnyLength},
    {15, "run-length-encode", "u8 u32 u64", kRuns, kAnyLength},
    {7, "non-trivial-runs", "u32", kRuns, kAnyLength},
    {14, "reduce-by-key", "u32+f32 i64+f64", kRuns, kAnyLength},
    {12, "group-sum", "i64+f64", "groups-N", kLong, {1, 1e8}},
    {8, "group-sum", "i64+f64", "groups-N uniform zipf constant half-constant runs-N", kAnyLength},
    {18,
     "histogram",
     "i32",
     "bins-N bins-N bins-N bins-N+constant bins-N+sorted bins-N+zipf",
     kAnyLength,
     {2, 3e5}},
    {10, "segmented-sum", "u32 u64", "length-N random-N", kSegmented, {1, 1e3}},
    {10, "segmented-sum", "u32 u64", "length-N random-N zipf-lengths", {1e6, 6e7}, {100, 1e7}},
    {10, "segmented-sort", "u32 u64", "length-N random-N", kSegmented, {1, 1e3}},
    {20,
     "segmented-sort",
     "u32 u64",
     "length-N length-N random-N random-N zipf-lengths length-N+few-valued random-N+sorted "
     "random-N+outliers length-N+magnitudes random-N+half-constant",
     {1e6, 6e7},
     {8, 1e6}},
};

// It uses none of the standard's distributions, whose results differ between libraries.
class Dealer {
 public:
  explicit Dealer(uint64_t seed) : bits_(seed) {}

  // `count` of the words, each of which comes once before any comes again.
  std::vector<std::string_view> Words(std::string_view words, int count) {
    std::vector<std::string_view> deck = absl::StrSplit(words, ' ');
    std::vector<std::string_view> dealt;
    while (std::ssize(dealt) < count) {
      Shuffle(deck);
      dealt.insert(dealt.end(), deck.begin(), deck.end());
    }
    dealt.resize(count);
    return dealt;
  }

  // One number from each of `count` equal parts of [0, 1), ascending.
  std::vector<double> Shares(int count) {
    std::vector<double> shares;
    for (int i = 0; i < count; ++i) shares.push_back((i + std::ldexp(bits_() >> 11, -53)) / count);
    return shares;
  }

  template <class T>
  void Shuffle(std::vector<T>& items) {
    for (size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[bits_() % left]);
    }
  }

 private:
  std::mt19937_64 bits_;
};

// Counts ascend while the words are dealt, so a word that recurs does so at another size.
void AddRows(const Block& block, Dealer& dealer, std::vector<std::string>& names) {
  const std::vector<std::string_view> types = dealer.Words(block.types, block.rows);
  const std::vector<std::string_view> variants = dealer.Words(block.variants, block.rows);
  const std::vector<double> counts = dealer.Shares(block.rows);
  std::vector<double> parameters = dealer.Shares(block.rows);
  dealer.Shuffle(parameters);
  for (int i = 0; i < block.rows; ++i) {
    const int64_t count = block.counts.At(counts[i]);
    const Range range = {block.parameters.least,
                         std::min(block.parameters.most, static_cast<double>(count) / 2)};
    const std::string variant =
        absl::StrReplaceAll(variants[i], {{"N", absl::StrCat(range.At(parameters[i]))}});
    names.push_back(absl::StrCat(block.operation, "/", types[i], "/", variant, "/", count));
  }
}

}  // namespace

std::vector<std::string> SweepRows(uint64_t seed) {
  Dealer dealer(seed);
  std::vector<std::string> names;
  for (const Block& block : kBlocks) AddRows(block, dealer, names);
  return names;
}

}  // namespace warpmill::bench

// Where inputs come from and where results go.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <numeric>
#include <random>
#include <thread>

#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

// A region of 1,024 words, of which the first six are the input.
class PlacesTest : public DaemonTest {
 protected:
  PlacesTest() { std::ranges::copy(std::array{5, -1, 4, -2, 3, -3}, words_.begin()); }

  // `outputs` may name "sorted", "sums", "positive" and "negative". In it and in `rest`, $0 is the
  // region.
  absl::StatusOr<v1::RunReply> Run(std::string_view outputs, std::string_view rest = "") {
    const std::string text = absl::StrCat(R"(plan {
        steps { results: "x" input { type: INT64 shared { region: $0 size: 48 } } }
        steps { results: "sorted" sort { keys { array: "x" } } }
        steps { results: "sums" scan { array: "x" operator: SUM } }
        steps { results: "positive" select { values: "x" where { call {
          function: GREATER arguments { array: "x" } arguments { constant { int: 0 } } } } } }
        steps { results: "negative" select { values: "x" where { call {
          function: LESS arguments { array: "x" } arguments { constant { int: 0 } } } } } })",
                                          outputs, "}", rest);
    return session_->Run(Parse(text, region_));
  }

  // The elements of a result that is in the region.
  std::vector<int64_t> Shared(const v1::Array& array) const {
    EXPECT_EQ(array.shared().region(), region_);
    EXPECT_EQ(array.shared().size(), array.length() * sizeof(int64_t));
    const auto words = words_.subspan(array.shared().offset() / sizeof(int64_t), array.length());
    return {words.begin(), words.end()};
  }

  // How many words past the input have changed.
  int64_t Written() const {
    return std::ssize(words_) - 6 - std::ranges::count(words_, SharedWords::kUntouched);
  }

  const SharedWords shared_{1024};
  const std::span<int64_t> words_ = shared_.words();
  const uint64_t region_ = session_->Attach(shared_.descriptor()).value();
};

TEST_F(PlacesTest, InlineJobNeedsNoWorkspace) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, connection_.Run(Parse(R"(plan {
      steps { results: "x" input { type: UINT8 packed: "cab" } }
      steps { results: "sorted" sort { keys { array: "x" } } }
      steps { results: "max" reduce { array: "x" operator: MAX } }
      outputs { array: "sorted" place: PACKED } outputs { array: "max" } })")));
  EXPECT_EQ(reply.outputs(0).packed(), "abc");
  EXPECT_EQ(reply.outputs(0).type(), v1::UINT8);
  EXPECT_EQ(reply.outputs(0).length(), 3);
  EXPECT_THAT(Ints(reply.outputs(1)), ElementsAre('c'));
  EXPECT_TRUE(reply.outputs(1).scalar());
  EXPECT_EQ(reply.report().device(), connection_.Describe().devices(0).name());
  EXPECT_THAT("--devices=" + reply.report().device(), testing::StartsWith(DeviceFlag()));
}

TEST_F(PlacesTest, InlineResultPastTheLimitStaysResidentOrFails) {
  v1::RunRequest request = Parse(R"(plan {
      steps { results: "x" input { type: INT64 } }
      steps { results: "sums" scan { array: "x" operator: SUM } }
      outputs { array: "x" place: PACKED } outputs { array: "sums" } })");
  request.mutable_plan()->mutable_steps(0)->mutable_input()->mutable_packed()->resize(1 << 20);
  EXPECT_THAT(connection_.Run(request), Fails(StatusCode::kResourceExhausted, "plan.outputs[1]"));

  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, session_->Run(request));
  EXPECT_EQ(reply.outputs(0).packed().size(), 1 << 20);
  EXPECT_EQ(session_->Download(reply.outputs(1).resident()), std::vector<int64_t>(1 << 17));
}

TEST_F(PlacesTest, DestinationsGetExactlyTheirResults) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(R"(
      outputs { array: "sorted" destination { region: $0 offset: 104 size: 48 } }
      outputs { array: "sums" destination { region: $0 offset: 200 size: 800 } }
      outputs { array: "positive" destination { region: $0 offset: 1000 size: 48 } }
      outputs { array: "negative" destination { region: $0 offset: 2000 size: 24 } })"));
  EXPECT_THAT(Shared(reply.outputs(0)), ElementsAre(-3, -2, -1, 3, 4, 5));
  EXPECT_THAT(Shared(reply.outputs(1)), ElementsAre(5, 4, 8, 6, 9, 6));
  EXPECT_THAT(Shared(reply.outputs(2)), ElementsAre(5, 4, 3));
  EXPECT_THAT(Shared(reply.outputs(3)), ElementsAre(-1, -2, -3));
  EXPECT_EQ(reply.outputs(3).shared().offset(), 2000);
  EXPECT_EQ(Written(), 18);
}

TEST_F(PlacesTest, ResultTooLargeForItsDestinationStaysResident) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(R"(
      outputs { array: "positive" destination { region: $0 offset: 104 size: 23 } })"));
  EXPECT_THAT(session_->Download(reply.outputs(0).resident()), ElementsAre(5, 4, 3));
  EXPECT_EQ(Written(), 0);
}

TEST_F(PlacesTest, LentExtentTakesWhatFits) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(R"(outputs { array: "sums" place: LENT }
                              outputs { array: "sorted" place: LENT }
                              outputs { array: "positive" place: LENT })",
                                                     "lent { region: $0 offset: 72 size: 280 }"));
  EXPECT_THAT(Shared(reply.outputs(0)), ElementsAre(5, 4, 8, 6, 9, 6));
  EXPECT_EQ(reply.outputs(0).shared().offset(), 72);
  EXPECT_THAT(session_->Download(reply.outputs(1).resident()), ElementsAre(-3, -2, -1, 3, 4, 5));
  EXPECT_THAT(Shared(reply.outputs(2)), ElementsAre(5, 4, 3));
  EXPECT_EQ(reply.outputs(2).shared().offset(), 72 + 256);
  EXPECT_EQ(Written(), 9);
}

TEST_F(PlacesTest, WhatASelectLeavesOfItsBoundIsLentAgain) {
  std::iota(words_.begin(), words_.begin() + 64, 0);
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, session_->Run(Parse(R"(plan {
      steps { results: "x" input { type: INT64 shared { region: $0 size: 512 } } }
      steps { results: "few" select { values: "x" where { call {
        function: LESS arguments { array: "x" } arguments { constant { int: 2 } } } } } }
      steps { results: "none" select { values: "x" where { call {
        function: LESS arguments { array: "x" } arguments { constant { int: 0 } } } } } }
      steps { results: "sorted" sort { keys { array: "few" descending: true } } }
      outputs { array: "none" place: LENT } outputs { array: "few" place: LENT }
      outputs { array: "sorted" place: LENT } }
      lent { region: $0 offset: 512 size: 512 })",
                                                                     region_)));
  EXPECT_THAT(Shared(reply.outputs(0)), IsEmpty());
  EXPECT_THAT(Shared(reply.outputs(1)), ElementsAre(0, 1));
  EXPECT_THAT(Shared(reply.outputs(2)), ElementsAre(1, 0));
}

TEST_F(PlacesTest, DestinationMayOverlapAnInputUnderAnotherHandle) {
  ASSERT_OK_AND_ASSIGN(const uint64_t alias, session_->Attach(shared_.descriptor()));
  EXPECT_NE(alias, region_);
  ASSERT_OK(Run(absl::Substitute(
      R"(outputs { array: "sums" destination { region: $0 offset: 8 size: 48 } })", alias)));
  EXPECT_THAT(words_.first(7), ElementsAre(5, 5, 4, 8, 6, 9, 6));
}

TEST_F(PlacesTest, FaultInTheDataCopiesNothingOut) {
  EXPECT_THAT(Run(R"(steps { results: "q" map { call { function: FLOOR_DIVIDE
                       arguments { array: "x" } arguments { call { function: SUBTRACT
                         arguments { array: "x" } arguments { constant { int: 4 } } } } } } }
                     outputs { array: "q" place: RESIDENT }
                     outputs { array: "sorted" destination { region: $0 offset: 104 size: 48 } })"),
              Fails(StatusCode::kInvalidArgument, "plan.steps[5]"));
  EXPECT_EQ(Written(), 0);
  EXPECT_EQ(connection_.Describe().devices(0).used_bytes(), 0);
}

TEST_F(PlacesTest, SurvivesAHolePunchedInARegion) {
  ASSERT_EQ(fallocate(shared_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 8192),
            0);
  // A GPU keeps the pages that it pinned, so it may see the old data.
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(R"(outputs { array: "sorted" }
      outputs { array: "sums" destination { region: $0 offset: 4096 size: 48 } })"));
  EXPECT_THAT(Ints(reply.outputs(0)), testing::AnyOf(Each(0), ElementsAre(-3, -2, -1, 3, 4, 5)));
}

TEST_F(PlacesTest, RewritingARegionDuringJobsHarmsNoOtherMemory) {
  const SharedWords keys(1 << 17);
  ASSERT_OK_AND_ASSIGN(const uint64_t region, session_->Attach(keys.descriptor()));
  const uint64_t bystander = session_->Allocate(1 << 17);
  const std::jthread vandal([&](const std::stop_token& stop) {
    for (std::mt19937_64 random(1); !stop.stop_requested();) {
      std::ranges::fill(keys.words().first(random() % keys.words().size()), random());
    }
  });
  for (int i = 0; i < 10; ++i) {
    ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, session_->Run(Parse(R"(plan {
        steps { results: "x" input { type: INT64 shared { region: $0 size: 1048576 } } }
        steps { results: "sorted" sort { keys { array: "x" } } }
        outputs { array: "sorted" place: RESIDENT } })",
                                                                       region)));
    EXPECT_TRUE(std::ranges::is_sorted(session_->Download(reply.outputs(0).resident())));
  }
  EXPECT_EQ(session_->Download(bystander), std::vector<int64_t>(1 << 17));
}

TEST_F(PlacesTest, RewritingIndicesAndOffsetsDuringJobsHarmsNoOtherMemory) {
  constexpr int64_t kLength = 1 << 16;
  const SharedWords places(kLength + 1);
  std::iota(places.words().begin(), places.words().end(), 0);
  ASSERT_OK_AND_ASSIGN(const uint64_t region, session_->Attach(places.descriptor()));
  const uint64_t bystander = session_->Allocate(kLength);
  const std::jthread vandal([&](const std::stop_token& stop) {
    for (std::mt19937_64 random(1); !stop.stop_requested();) {
      const auto index = static_cast<int64_t>(random() % kLength);
      const std::atomic_ref word(places.words()[index]);
      word = static_cast<int64_t>(random()) >> (random() % 48);
      word = index;
    }
  });
  for (const char* step : {R"(gather { array: "x" indices: "indices" })",
                           R"(scatter { array: "x" indices: "indices" values { array: "x" } })",
                           R"(reduce { array: "x" operator: MAX segments { offsets: "offsets" } })",
                           R"(sort { keys { array: "x" } segments { offsets: "offsets" } })"}) {
    const v1::RunRequest request = Parse(R"(plan {
        steps { results: "x" arange { stop { constant { int: $0 } } } }
        steps { results: "indices" input { type: INT64 shared { region: $1 size: $2 } } }
        steps { results: "offsets" input { type: INT64 shared { region: $1 size: $3 } } }
        steps { results: "y" $4 }
        outputs { array: "y" place: RESIDENT } })",
                                         kLength, region, 8 * kLength, 8 * kLength + 8, step);
    for (int i = 0; i < 20; ++i) {
      EXPECT_THAT(session_->Run(request),
                  testing::AnyOf(IsOk(), Fails(StatusCode::kInvalidArgument, "plan.steps[3]")));
    }
  }
  EXPECT_EQ(session_->Download(bystander), std::vector<int64_t>(kLength));
}

TEST_F(PlacesTest, StripedUploadThenJobThenDownload) {
  constexpr int kStripes = 3;
  constexpr size_t kChunk = 1 << 20;
  std::vector<int64_t> keys(700'001);
  std::ranges::generate(keys, std::mt19937_64(2));
  const std::string_view bytes(reinterpret_cast<const char*>(keys.data()), keys.size() * 8);
  const uint64_t resident = session_->Allocate(std::ssize(keys));

  std::vector<std::future<uint64_t>> stripes;
  for (int stripe = 0; stripe < kStripes; ++stripe) {
    stripes.push_back(std::async(std::launch::async, [&, stripe] {
      std::vector<v1::UploadRequest> chunks;
      for (size_t offset = stripe * kChunk; offset < bytes.size(); offset += kStripes * kChunk) {
        chunks.emplace_back().set_offset(offset);
        chunks.back().set_data(bytes.substr(offset, kChunk));
      }
      chunks.front().set_workspace(session_->name());
      chunks.front().set_resident(resident);
      return connection_.Upload(chunks).value();
    }));
  }
  uint64_t uploaded = 0;
  for (auto& stripe : stripes) uploaded += stripe.get();
  EXPECT_EQ(uploaded, bytes.size());
  EXPECT_THAT(connection_.Download(Parse<v1::DownloadRequest>(
                  "workspace: '$0' resident: $1 offset: 13 size: 5", session_->name(), resident)),
              IsOkAndHolds(bytes.substr(13, 5)));

  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply,
                       connection_.Run(Parse(R"(workspace: "$0" plan {
      steps { results: "x" input { resident: $1 } }
      steps { results: "sorted" sort { keys { array: "x" } } }
      outputs { array: "sorted" place: RESIDENT } })",
                                             session_->name(), resident)));
  EXPECT_TRUE(session_->Download(resident) == keys);
  std::ranges::sort(keys);
  EXPECT_TRUE(session_->Download(reply.outputs(0).resident()) == keys);
  EXPECT_THAT(session_->Download(session_->Allocate(0)), IsEmpty());
}

}  // namespace
}  // namespace warpmill::e2e

// Real HTTP traffic, for the sanitizers to watch: bad requests, stalls, clients that leave, and the end.
#include "server/live_server.hpp"

namespace tamis::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

class Http : public LiveServer {
 protected:
  static std::string body_of_size(std::size_t size) {
    std::string body(kGood);
    body.resize(size, ' ');
    return body;
  }

  // More than the test could wait for.
  static std::string endless_explanation() {
    const Json texts(std::vector<std::vector<std::string>>(128, {"a b c d e a b c d e a b c d e good"}));
    return request_of("/explain", Json{{"inputs", texts}, {"steps", 1024}}.dump());
  }
};

TEST_F(Http, EveryRouteAnswersOnOneConnection) {
  start();
  Client client = connect();
  for (const char* path : {"/", "/info", "/health", "/ping", "/metrics", "/openapi.json"})
    EXPECT_EQ(client.send(request_of(path)).read().status, 200) << path;
  for (const char* path : {"/", "/predict", "/invocations", "/explain", "/tokenize"})
    EXPECT_EQ(client.send(request_of(path, R"({"inputs": "a b", "steps": 2})")).read().status, 200) << path;
  EXPECT_EQ(client.send(request_of("/decode", R"({"ids": [2, 5, 7, 3]})")).read().body, R"(["good a"])");
}

TEST_F(Http, BadRequestsAreRefused) {
  settings.payload_limit = 50'000;
  start();
  const std::string chunked = "POST /predict HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n";
  const std::vector<std::pair<std::string, int>> cases{
      {"\x16\x03\x01 hello\r\n\r\n", 400},
      {"POST /predict HTTP/1.1\r\ncontent-length: -1\r\n\r\n", 400},
      {chunked + "zz\r\n", 400},
      {chunked + "ffff\r\n" + std::string(0xffff, ' '), 413},
      {request_of("/predict", body_of_size(50'001)), 413},
      {request_of("/health", {}, "cookie: " + std::string(40'000, 'a') + "\r\n"), 431},
      {request_of("http://"), 200},
      {request_of("/none"), 404},
      {request_of("/predict"), 405},
      {request_of("/predict", std::string(40'000, '[')), 400},
      {request_of("/predict", "{\"inputs\": \"\xff\"}"), 400},
      {request_of("/predict", R"({"inputs": "a", "max_length": 1})"), 422},
      {request_of("/predict", R"({"inputs": "a", "parameters": {"stride": 1}})"), 422},
      {request_of("/decode", R"({"ids": [2147483647]})"), 422},
      {request_of("/decode", R"({"ids": [[1], 1]})"), 422}};
  for (const auto& [bytes, status] : cases)
    EXPECT_EQ(connect().send(bytes).read().status, status) << bytes.substr(0, 80);
}

TEST_F(Http, DamagedRequestsNeverHarmTheNextOne) {
  start();
  const std::string expected = ask("/predict", kGood).body;
  const std::array whole{
      request_of("/predict",
                 R"({"inputs": [["a b c", "d e"]], "max_length": 6, "truncation_direction": "Left"})"),
      request_of("/decode", R"({"ids": [[2, 5], [12]], "skip_special_tokens": false})",
                 "expect: 100-continue\r\n"),
      std::string(
          "POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\nf\r\n{\"inputs\": \"a\"}\r\n0\r\n\r\n")};
  for (std::uint64_t turn = 0; turn < 300; ++turn) {
    const RandomKey key(turn);
    std::string bytes = whole[turn % whole.size()];
    bytes[key.below(bytes.size())] = static_cast<char>(key.fork(1).bits());
    if (key.fork(2).below(4) == 0) bytes.resize(key.fork(3).below(bytes.size()));
    Client client = connect();
    client.send(bytes).end_sending();
    EXPECT_THAT(client.read().status, AnyOf(0, 100, 200, 400, 404, 405, 422)) << bytes;
  }
  EXPECT_EQ(ask("/predict", kGood).body, expected);
}

TEST_F(Http, StalledUploadsGiveWayOnceTheyFillTheirMemory) {
  settings.payload_limit = 100'000;
  settings.transfer_bytes = 0;
  start();
  const std::string large = request_of("/predict", body_of_size(100'000));
  std::vector<Client> stalled;
  for (int i = 0; i < 20; ++i) stalled.emplace_back(connect()).send(large.substr(0, large.size() - 1));
  // There is room for four.
  while (true) {
    const std::string metrics = ask("/metrics").body;
    const std::size_t at = metrics.find(R"({err="overloaded"})");
    if (at != std::string::npos && std::stoi(metrics.substr(metrics.find(' ', at))) >= 16) break;
  }
  EXPECT_EQ(ask("/predict", kGood).status, 200);
  EXPECT_EQ(connect().send(large).read().status, 200);
  for (Client& client : stalled) {
    const Received reply = client.send(" ").read();
    EXPECT_THAT(reply.status, AnyOf(200, 429));
    EXPECT_EQ(reply.header("retry-after").empty(), reply.status == 200);
  }
}

TEST_F(Http, AnAnnouncedBodyTakesNoRoomUntilItComes) {
  settings.payload_limit = 100'000;
  settings.transfer_bytes = 0;
  start();
  const std::string large = request_of("/predict", body_of_size(settings.payload_limit));
  std::vector<Client> slow;
  for (int i = 0; i < 8; ++i) slow.emplace_back(connect()).send(large.substr(0, 100));
  for (Client& client : slow) EXPECT_EQ(client.send(large.substr(100)).read().status, 200);
}

TEST_F(Http, AStalledRequestTimesOut) {
  settings.timeout_seconds = 1;
  listen();
  const std::string large = request_of("/predict", body_of_size(100'000));
  Client in_header = connect();
  Client in_body = connect();
  in_header.send(large.substr(0, 10));
  in_body.send(large.substr(0, 40'000));
  start();
  EXPECT_EQ(in_body.read().status, 408);
  EXPECT_EQ(in_header.read().status, 408);
}

TEST_F(Http, ALargeExplanationTakesTurnsAndEndsWhenItsClientLeaves) {
  start();
  {
    Client large = connect();
    large.send(endless_explanation());
    await_metric("tamis_explain_queue_size 128");
    EXPECT_EQ(ask("/explain", R"({"inputs": "a", "steps": 1})").status, 200);
    EXPECT_THAT(ask("/metrics").body, HasSubstr("tamis_explain_queue_size 128\n"));
  }
  await_metric("tamis_explain_queue_size 0");
}

TEST_F(Http, WhatIsUnfinishedAtTheStopTimeoutGets503) {
  settings.stop_timeout_seconds = 0;
  start();
  Client idle = connect();
  Client sending = connect();
  Client waiting = connect();
  const std::string request = request_of("/predict", kGood, "expect: 100-continue\r\n");
  EXPECT_EQ(sending.send(request.substr(0, request.size() - 1)).read().status, 100);
  waiting.send(endless_explanation());
  await_metric("tamis_explain_queue_size 128");
  service->reload();
  stop();
  EXPECT_EQ(idle.read().status, 0);
  EXPECT_EQ(sending.read().status, 503);
  const Received reply = waiting.read();
  EXPECT_EQ(reply.status, 503);
  EXPECT_THAT(reply.body, HasSubstr("--stop-timeout"));
}

}  // namespace
}  // namespace tamis::test

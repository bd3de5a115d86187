#include "groups/groups.h"
#include "load/sqlite.h"
#include "stage/items.h"
#include "support/databases.h"

namespace drover::bench {
namespace {

using Value = std::string (*)(std::string_view id);

std::string item_array(std::string_view id) { return "[" + item_json(id) + "]"; }

Traffic item_gets(Value value) {
  return [value, ids = in_turn()](Exchange& exchange) {
    const auto id = std::to_string(ids());
    exchange.request.command("GET", kRouted + id);
    exchange.reply.bulk(value(id));
  };
}

struct Loader {
  std::string name;
  test::Setup setup;
  Value value;
};

/// The same rows in each kind of database.
class Databases {
 public:
  Databases(std::size_t rows, std::size_t sqlite_rows) {
    postgres_.sql(postgres_items(rows));
    mariadb_.sql(
        fmt::format("{} INSERT INTO items SELECT seq, concat('item ', seq) FROM seq_0_to_{}", kCreateItems, rows - 1));
    Sqlite(file_).sql(
        fmt::format("{} WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {}) "
                    "INSERT INTO items SELECT i, 'item ' || i FROM n",
                    kCreateItems, sqlite_rows));
  }

  std::string sqlite() const { return "sqlite:" + file_; }

  std::vector<Loader> loaders() const {
    std::vector<Loader> all{{"HTTP", {}, item_json}, {"HTTP, `extract`", {.route = {{"extract", "/id"}}}, id_text}};
    for (const auto& [name, url] :
         {std::pair{"PostgreSQL", postgres_.url()}, {"MariaDB", mariadb_.url()}, {"SQLite", sqlite()}}) {
      const test::Settings one_column{{"format", "value"}, {"query", "'SELECT name FROM items WHERE id = {id}'"}};
      all.insert(all.end(),
                 {{fmt::format("{}, `json`", name), items_from(url), item_json},
                  {fmt::format("{}, `json_array`", name), items_from(url, {{"format", "json_array"}}), item_array},
                  {fmt::format("{}, `value`", name), items_from(url, one_column), item_name},
                  {fmt::format("{}, `batch`", name), items_from(url, {{"batch", kBatch}}), item_json}});
    }
    return all;
  }

 private:
  static std::string id_text(std::string_view id) { return std::string(id); }

  test::Postgres postgres_;
  test::MariaDb mariadb_;
  test::TempDir folder_;
  std::string file_ = folder_.path() / "items.db";
};

/// Adds the rows and the target of one path. `measure` gives its figures at a size.
void at_both_sizes(const std::string& work, std::size_t usual, Section& section,
                   const std::function<Score(std::size_t)>& measure) {
  std::vector<double> costs;
  for (const auto size : {usual, 10 * usual}) {
    const auto score = measure(size);
    const auto& round = score.rounds.at(0);
    const bool served = round.proxy_cpu > 0;
    section.tables[0].push_back({costs.empty() ? work : "", as_count(static_cast<double>(size)),
                                 as_count(round.throughput), served ? as_time(score.latency.quantile(0.99)) : "",
                                 served ? as_time(round.proxy_cpu) : "", as_time(round.redis_cpu)});
    costs.push_back(served ? round.proxy_cpu : 1 / round.throughput);
  }
  section.targets.push_back(growth_target(work, costs[1] / costs[0]));
}

Score read(const Contender& contender, const Load& load, std::size_t requests) {
  Generator generator(contender.endpoint, load);
  generator.run_requests(load.connections);  // opens the connections to the source
  Score score;
  add_round(score, contender, [&] { return generator.run_requests(requests); });
  return score;
}

Score load_keys(const Loader& loader, std::size_t count) {
  Stage stage;
  stage.origin().handle([](const std::string& path) {
    return test::Origin::Response{.body = item_json(path.substr(path.rfind('/') + 1))};
  });
  return read(stage.drover(kDrover, loader.setup), {.traffic = item_gets(loader.value)}, count);
}

std::string first_ids(std::size_t count) { return fmt::format("{{query: SELECT id FROM items WHERE id < {}}}", count); }

Score check_bloom(const std::string& url, std::size_t ids, const Keys& rows, std::size_t checks) {
  Stage stage;
  const auto sidecar = stage.drover(kDrover, items_from(url, {{"bloom", first_ids(ids)}}));
  test::until("the filter is built", [&] { return bloom_is_built(sidecar); });
  return read(sidecar, {.traffic = absent_gets(rows)}, checks);
}

Score warm(const std::string& url, std::size_t count) {
  Stage stage;
  const auto sidecar = stage.drover(kDrover, items_from(url, {{"batch", kBatch}, {"warm", first_ids(count)}}));
  Score score;
  add_round(score, stage.direct(), [&] {
    const auto began = Clock::now();
    const auto [status, output] = test::run({test::drover_binary(), "warm", "--config", sidecar.drover->config_file()});
    if (status != 0) throw std::runtime_error("drover warm: " + output);
    return Timings{.requests = count, .began = began, .ended = Clock::now()};
  });
  Generator(stage.direct().endpoint, {.traffic = item_gets(item_json), .depth = 16}).run_requests(count);
  return score;
}

}  // namespace

Section loaders(const Options& options) {
  const auto misses = options.size(1000, 100);
  const Keys rows{kRouted, 1000 * misses};
  const Databases databases(11 * misses, rows.count);
  Section section{.tables = {{{"Work", "Keys", "Keys/s", "p99", "Drover's CPU", "Redis's CPU"}}}};
  for (const auto& loader : databases.loaders()) {
    at_both_sizes(loader.name, misses, section, [&](std::size_t count) { return load_keys(loader, count); });
  }
  at_both_sizes("Bloom check, by the filter's size", rows.count / 10, section,
                [&](std::size_t ids) { return check_bloom(databases.sqlite(), ids, rows, 10 * misses); });
  at_both_sizes("`warm` from SQLite, with `batch`", 10 * misses, section,
                [&](std::size_t count) { return warm(databases.sqlite(), count); });
  return section;
}

}  // namespace drover::bench

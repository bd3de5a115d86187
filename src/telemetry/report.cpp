#include "telemetry/report.h"

#include <boost/describe/class.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>
#include <exception>

namespace drover::activity {

BOOST_DESCRIBE_STRUCT(Report::Route, (),
                      (name, near_hits, redis_hits, misses, loads, failed_loads, load_times, wait_times))
BOOST_DESCRIBE_STRUCT(Report::Source, (), (name, running, queued, connections, requests, breaker_open))
BOOST_DESCRIBE_STRUCT(Report::Key, (), (key, route, per_second))
BOOST_DESCRIBE_STRUCT(Report::Load, (), (key, route, outcome, seconds, seconds_ago))
BOOST_DESCRIBE_STRUCT(Report, (),
                      (version, uptime, config_valid, clients, commands, waiters, near_bytes, resident_bytes, routes,
                       sources, keys, loads))

std::string to_json(const Report& report) { return boost::json::serialize(boost::json::value_from(report)); }

Result<Report> parse_report(std::string_view json) {
  try {
    return boost::json::value_to<Report>(boost::json::parse(json));
  } catch (const std::exception&) {
    return Failed{"the server's report is not one that this version of Drover reads"};
  }
}

}  // namespace drover::activity

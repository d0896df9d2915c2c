// One page with no script and no outside resource.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "tests/conformance/embedded.h"
#include "tests/conformance/reports/report.h"

namespace tenon::conformance {
namespace {

// A broken driver fails thousands of cases alike. The JSON has them all.
constexpr size_t most_shown_in_a_group = 20;

// The results behind one cell or row.
struct Group {
  Tally tally;
  std::set<std::string> placements;
  std::vector<const Result*> others;  // all that did not pass

  void add(const Result& result) {
    tally.add(result.outcome);
    if (result.outcome != Outcome::pass) {
      others.push_back(&result);
    } else if (!result.placement.empty()) {
      placements.insert(result.placement);
    }
  }

  [[nodiscard]] std::string_view style() const {
    if (tally.bad() != 0) {
      return "bad";
    }
    if (tally[Outcome::expected_failure] != 0) {
      return "waived";
    }
    if (tally[Outcome::pass] == 0) {
      return "none";
    }
    return tally[Outcome::unsupported] == 0 ? "good" : "partial";
  }
};

using Groups = std::map<std::string, Group>;

// A topic of the runtime or of collectives, a model in its dtypes, or an operator in its main
// dtype.
std::string group_name(const std::string& name) {
  const std::string_view level = name_part(name, 0);
  const std::string_view dtypes = name_part(name, 2);
  if (level == "runtime" || level == "collectives") {
    return fmt::format("{}/{}", level, name_part(name, 1));
  }
  return fmt::format("{}/{}/{}", level, name_part(name, 1),
                     level == "models" ? dtypes : dtypes.substr(0, dtypes.find('+')));
}

// The count of passes, linked to the details if there are any.
std::string cell(const std::string& name, const Group& group) {
  std::string text = std::to_string(group.tally[Outcome::pass]);
  if (!group.others.empty()) {
    text = fmt::format(R"(<a href="#{}">{}/{}</a>)", escaped(name), text, group.tally.total());
  }
  // The runtime serves the empty tensors of every operator, which says nothing of the device.
  for (const std::string& placement : group.placements) {
    if (placement != "runtime" || group.placements.size() == 1) {
      text += fmt::format("<sup>{}</sup>", escaped(placement.substr(0, 1)));
    }
  }
  return fmt::format(R"(<td class="{}" title="{}: {}">{}</td>)", group.style(), escaped(name),
                     group.tally.describe(), text);
}

std::string section(std::string_view title, const std::string& rows) {
  return rows.empty() ? "" : fmt::format("<h2>{}</h2>\n<table>\n{}</table>\n", title, rows);
}

std::string profile_rows(const Report& report) {
  static const std::map<std::string_view, std::string_view> styles = {
      {"met", "good"}, {"not met", "bad"}, {"incomplete", "none"}};
  std::string rows;
  for (const ProfileStanding& profile : report.profiles) {
    rows += fmt::format(
        "<tr><th>{}</th><td class=\"{}\">{}</td><td>{} of {} pass</td><td class=\"text\">{}</td>"
        "</tr>\n",
        escaped(profile.label), styles.at(profile.verdict()), profile.verdict(),
        profile.tally[Outcome::pass], profile.required, escaped(profile.summary));
  }
  return rows;
}

std::string model_rows(const Groups& groups) {
  std::string rows;
  for (const auto& [name, group] : groups) {
    if (name_part(name, 0) != "models") {
      continue;
    }
    const Result* trouble = group.others.empty() ? nullptr : group.others.front();
    rows += fmt::format("<tr><th>{}</th><td>{}</td><td class=\"{}\">{}</td></tr>\n",
                        escaped(name_part(name, 1)), escaped(name_part(name, 2)), group.style(),
                        trouble == nullptr ? "runs"
                                           : fmt::format(R"(<a href="#{}">{}</a>)", escaped(name),
                                                         name_of(trouble->outcome)));
  }
  return rows;
}

std::string topic_rows(const Groups& groups, std::string_view level) {
  std::string rows;
  for (const auto& [name, group] : groups) {
    if (name_part(name, 0) == level) {
      rows +=
          fmt::format("<tr><th>{}</th>{}</tr>\n", escaped(name_part(name, 1)), cell(name, group));
    }
  }
  return rows;
}

std::string operator_matrix(const Groups& groups) {
  std::set<std::string_view> operators;
  for (const auto& [name, group] : groups) {
    if (name_part(name, 0) == "operators") {
      operators.insert(name_part(name, 1));
    }
  }
  if (operators.empty()) {
    return "";
  }
  std::string rows = "<thead><tr><th></th>";
  for (const tn_dtype dtype : all_dtypes) {
    rows += fmt::format("<th>{}</th>", dtype_name(dtype));
  }
  rows += "</tr></thead>\n";
  for (const std::string_view operator_name : operators) {
    rows += fmt::format("<tr><th>{}</th>", escaped(operator_name));
    for (const tn_dtype dtype : all_dtypes) {
      const auto found =
          groups.find(fmt::format("operators/{}/{}", operator_name, dtype_name(dtype)));
      rows += found == groups.end() ? "<td></td>" : cell(found->first, found->second);
    }
    rows += "</tr>\n";
  }
  return R"(<h2>Operators</h2>
<p>Each cell counts the cases that pass. An empty one had none to run. The kernel was
<sup>n</sup>&nbsp;native, <sup>p</sup>&nbsp;portable, <sup>e</sup>&nbsp;an expansion or
<sup>r</sup>&nbsp;the runtime's own.</p>
<p class="legend"><span class="good">all pass</span> <span class="partial">some unsupported</span>
<span class="none">unsupported</span> <span class="waived">waived</span>
<span class="bad">wrong</span></p>
<table class="matrix">
)" + rows +
         "</table>\n";
}

std::string details(const Report& report, const std::string& name, const Group& group) {
  std::vector<const Result*> shown = group.others;
  std::ranges::sort(shown, {}, [](const Result* result) {
    return std::tuple(!is_bad(result->outcome), result->outcome == Outcome::unsupported, result);
  });
  // Refusals mostly share one reason.
  const size_t wrong = shown.size() - group.tally[Outcome::unsupported];
  shown.resize(std::min({shown.size(), wrong + 1, most_shown_in_a_group}));

  std::string items;
  for (const Result* result : shown) {
    items += fmt::format("<li><b>{}</b> {}<pre>{}</pre>", name_of(result->outcome),
                         escaped(result->name), escaped(result->message));
    if (!result->waiver.empty()) {
      items += fmt::format("<p>Waived: {}</p>", escaped(result->waiver));
    }
    if (is_bad(result->outcome)) {
      items += fmt::format("<pre class=\"replay\">{}</pre>", escaped(report.replay(result->name)));
    }
    items += "</li>\n";
  }
  if (shown.size() < group.others.size()) {
    items += fmt::format("<li>and {} more</li>\n", group.others.size() - shown.size());
  }
  return fmt::format(
      "<details{4}><summary><span class=\"{0}\">{1}</span> {2}</summary><ul id=\"{1}\">\n{3}</ul>"
      "</details>\n",
      group.style(), escaped(name), group.tally.describe(), items,
      group.tally.bad() != 0 ? " open" : "");
}

std::string detail_section(const Report& report, const Groups& groups, std::string_view title,
                           bool wrong) {
  std::string body;
  for (const auto& [name, group] : groups) {
    if (!group.others.empty() && (group.tally.bad() != 0) == wrong) {
      body += details(report, name, group);
    }
  }
  return body.empty() ? "" : fmt::format("<h2>{}</h2>\n{}", title, body);
}

}  // namespace

std::string to_html(const Report& report) {
  Groups groups;
  for (const Result& result : report.results) {
    groups[group_name(result.name)].add(result);
  }
  const std::string complaint = report.complaint();
  std::string page = fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tenon conformance: {device}</title>
<style>
{style}</style>
</head>
<body>
<h1>Tenon conformance: {device}</h1>
<p class="verdict {verdict_style}">{verdict}</p>
<p>{description}<br>{totals} in {seconds:.1f} s, with Tenon {version} and seed {seed}.</p>
<pre>{command}</pre>
)",
      fmt::arg("device", escaped(report.device.name)),
      fmt::arg("style", embedded_file("report.css")),
      fmt::arg("verdict_style", complaint.empty() ? "good" : "bad"),
      fmt::arg("verdict", complaint.empty() ? "Passed" : "Failed: " + escaped(complaint)),
      fmt::arg("description", escaped(report.device.description)),
      fmt::arg("totals", report.tally().describe()), fmt::arg("seconds", report.seconds),
      fmt::arg("version", escaped(report.tenon_version)), fmt::arg("seed", report.seed),
      fmt::arg("command", escaped(report.command)));
  page += section("Profiles", profile_rows(report));
  page += fmt::format("<div class=\"pair\"><div>{}</div><div>{}</div></div>\n",
                      section("Models", model_rows(groups)),
                      section("Runtime", topic_rows(groups, "runtime")));
  page += section("Collectives", topic_rows(groups, "collectives"));
  page += operator_matrix(groups);
  page += detail_section(report, groups, "What went wrong", true);
  page += detail_section(report, groups, "Unsupported or waived", false);
  return page + "</body>\n</html>\n";
}

}  // namespace tenon::conformance

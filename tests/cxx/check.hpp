/* Holds the lines that a program logs against those that it expects. */
#pragma once

#include <crosslog.hpp>

#include <cstdio>
#include <string>
#include <vector>

class checked_log
{
  public:
    explicit checked_log(const std::string &settings)
    {
        if (crosslog_add_callback(settings.c_str(), keep, this) != 0 ||
            crosslog_open("file=none mode=loop spool=none env=none") != 0) {
            std::fprintf(stderr, "%s\n", crosslog_error());
            std::abort();
        }
    }

    /* The next line. `origin` is for the report. */
    void expect(std::string line, const char *origin = "")
    {
        expected_.push_back({std::move(line), origin});
    }

    /* Closes the log, and gives an exit status. */
    int finish()
    {
        crosslog_close();
        size_t faults = lines_.size() == expected_.size() && !lines_.empty() ? 0 : 1;
        for (size_t i = 0; i < lines_.size() && i < expected_.size(); i++)
            if (lines_[i] != expected_[i].line && faults++ < 20)
                std::fprintf(stderr, "line %zu %s\n  is  [%.300s]\n  not [%.300s]\n", i,
                             expected_[i].origin, lines_[i].c_str(), expected_[i].line.c_str());
        if (faults > 0)
            std::fprintf(stderr, "%zu faults in %zu lines; %zu expected\n", faults, lines_.size(),
                         expected_.size());
        return faults > 0 ? 1 : 0;
    }

  private:
    struct expectation {
        std::string line;
        const char *origin;
    };

    static void keep(void *self, crosslog_level /*level*/, const char *line, size_t length)
    {
        static_cast<checked_log *>(self)->lines_.emplace_back(line, length - 1);
    }

    std::vector<std::string> lines_;
    std::vector<expectation> expected_;
};

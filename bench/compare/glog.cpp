/*
 * glog, buffering INFO lines as it does by default. Its own prefix is off, and the bench's cached
 * one takes its place. For speed, it leaves the page cache alone. JSON is not escaped.
 */
#include <iomanip>

#include <glog/logging.h>
#include <unistd.h>

#include "loggers/logger.h"

#define LOG_TEXT LOG(INFO) << stamp_now() << " INFO  [" << stamp_thread() << "] "

namespace
{

void flush()
{
    google::FlushLogFiles(google::GLOG_INFO);
}

void open_log(const job *job)
{
    FLAGS_log_prefix = false;
    FLAGS_timestamp_in_logfile_name = false;
#if __has_include(<glog/flags.h>) // before 0.7, this flag is private
    FLAGS_drop_log_memory = false;
#endif
    FLAGS_max_log_size = 4095;
    google::InitGoogleLogging("bench");
    google::SetLogDestination(google::GLOG_INFO, job_path(job));
    google::SetLogSymlink(google::GLOG_INFO, "");

    // Not every version can leave out the header that opens its file.
    LOG(INFO) << "header";
    flush();
    if (truncate(job_path(job), 0) < 0)
        fail_errno("cannot empty %s", job_path(job));
}

void log_request(const event *event, long id)
{
    LOG_TEXT << "request id=" << id << " user=" << event->text << " status=" << event->status
             << " took " << std::fixed << std::setprecision(3) << event->took << " ms";
}

void log_constant(const event *, long)
{
    LOG_TEXT << CONSTANT_MESSAGE;
}

void log_integers(const event *event, long id)
{
    LOG_TEXT << "reply id=" << id << " status=" << event->status << " bytes=" << event->bytes;
}

void log_string(const event *event, long)
{
    LOG_TEXT << event->text;
}

void log_json(const event *event, long id)
{
    LOG(INFO) << R"({"time":")" << stamp_now() << R"(","level":"info","thread":")" << stamp_thread()
              << R"(","msg":"request","id":)" << id << R"(,"user":")" << event->text
              << R"(","status":)" << event->status << R"(,"took":)" << std::setprecision(15)
              << event->took << R"(,"cached":)" << (event->cached ? "true}" : "false}");
}

// Only a site with a fraction pays for setting the precision.
template <typename type> type shown(type value)
{
    return value;
}

struct fraction {
    double value;
};

fraction shown(double value)
{
    return {value};
}

std::ostream &operator<<(std::ostream &stream, fraction number)
{
    return stream << std::fixed << std::setprecision(3) << number.value;
}

#define AS_STREAM(key, conversion, braces, value) << key << shown(value)
#define DEFINE_SITE(number, words, parts, ...)                                                     \
    void log_site_##number(const event *event, long id)                                            \
    {                                                                                              \
        LOG_TEXT << words parts;                                                                   \
    }
FOR_EACH_MIX_SITE(DEFINE_SITE, AS_STREAM)

log_call *const mix[MIX_SITES] = MIX_TABLE;

void log_disabled(const event *event, long rounds)
{
    FOR_EACH_DISABLED_CALL(rounds, VLOG(1) << id << event->text << event->status << event->took)
}

} // namespace

const logger peer_logger = {
    .open = open_log,
    .flush = flush,
    .request = log_request,
    .constant = log_constant,
    .integers = log_integers,
    .string = log_string,
    .json = log_json,
    .mix = mix,
    .disabled = log_disabled,
};

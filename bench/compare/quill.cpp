/*
 * quill, with its default unbounded queue, TSC clock and 64 KB file buffer. For speed, queues are
 * preallocated, and the checks for unprintable characters and multi-line messages are off. Its
 * JSON sink has another layout and quotes numbers, so JSON comes from a pattern, with no escaping.
 */
#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>

#include "loggers/logger.h"

namespace
{

quill::Logger *log_;

void open_log(const job *job)
{
    quill::BackendOptions backend;
    backend.check_printable_char = {};
    backend.error_notifier = [](const std::string &) {}; // it reports each growth of a queue
    quill::Backend::start(backend);

    quill::FileSinkConfig file;
    file.set_open_mode('a');
    const char *json =
        R"~({{"time":"%(time)","level":"info","thread":"%(thread_id)",%(message)}})~";
    const char *text = "%(time) %(log_level)  [%(thread_id)] %(message)";
    const char *pattern = job->workload == WORKLOAD_JSON ? json : text;
    log_ = quill::Frontend::create_or_get_logger(
        "bench", quill::Frontend::create_or_get_sink<quill::FileSink>(job_path(job), file),
        quill::PatternFormatterOptions{pattern, "%Y-%m-%dT%H:%M:%S.%QusZ", quill::Timezone::GmtTime,
                                       false});
}

void log_request(const event *event, long id)
{
    LOG_INFO(log_, REQUEST_BRACES, id, event->text, event->status, event->took);
}

void log_constant(const event *, long)
{
    LOG_INFO(log_, CONSTANT_MESSAGE);
}

void log_integers(const event *event, long id)
{
    LOG_INFO(log_, INTEGERS_BRACES, id, event->status, event->bytes);
}

void log_string(const event *event, long)
{
    LOG_INFO(log_, "{}", event->text);
}

void log_json(const event *event, long id)
{
    LOG_INFO(log_, JSON_BRACES, id, event->text, event->status, event->took, event->cached);
}

#define DEFINE_SITE(number, words, parts, ...)                                                     \
    void log_site_##number(const event *event, long id)                                            \
    {                                                                                              \
        LOG_INFO(log_, words parts, __VA_ARGS__);                                                  \
    }
FOR_EACH_MIX_SITE(DEFINE_SITE, MIX_AS_BRACES)

log_call *const mix[MIX_SITES] = MIX_TABLE;

void log_disabled(const event *event, long rounds)
{
    FOR_EACH_DISABLED_CALL(
        rounds, LOG_DEBUG(log_, REQUEST_BRACES, id, event->text, event->status, event->took))
}

} // namespace

const logger peer_logger = {
    .open = open_log,
    .flush = [] { log_->flush_log(); },
    .request = log_request,
    .constant = log_constant,
    .integers = log_integers,
    .string = log_string,
    .json = log_json,
    .mix = mix,
    .disabled = log_disabled,
    .start_thread = quill::Frontend::preallocate,
};

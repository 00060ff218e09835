/*
 * spdlog, synchronous or with its default queue of 8,192 lines and one worker, which blocks when
 * full. For speed, the file has a 64 KB buffer, and its sink takes no lock when only one thread
 * writes. JSON comes from a pattern, as its wiki advises, with no escaping.
 */
#include <semaphore>

#include <spdlog/async.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>

#include "loggers/logger.h"

namespace
{

// An asynchronous flush only joins the queue. This sink comes after the file, and says when.
class flush_signal : public spdlog::sinks::base_sink<spdlog::details::null_mutex>
{
  public:
    std::binary_semaphore flushed{0};

  private:
    void sink_it_(const spdlog::details::log_msg &) override
    {
    }

    void flush_() override
    {
        flushed.release();
    }
};

std::shared_ptr<spdlog::logger> log_;
std::shared_ptr<flush_signal> signal_;

spdlog::sink_ptr open_file(const job *job, bool shared)
{
    static char buffer[64 * KB];
    spdlog::file_event_handlers handlers;
    handlers.after_open = [](const spdlog::filename_t &, FILE *file) {
        setvbuf(file, buffer, _IOFBF, sizeof buffer);
    };
    if (shared)
        return std::make_shared<spdlog::sinks::basic_file_sink_mt>(job_path(job), false, handlers);
    return std::make_shared<spdlog::sinks::basic_file_sink_st>(job_path(job), false, handlers);
}

void open_log(const job *job)
{
    if (job->variant) {
        spdlog::init_thread_pool(8192, 1);
        signal_ = std::make_shared<flush_signal>();
        signal_->set_level(spdlog::level::off);
        log_ = std::make_shared<spdlog::async_logger>(
            "bench", spdlog::sinks_init_list{open_file(job, false), signal_}, spdlog::thread_pool(),
            spdlog::async_overflow_policy::block);
    } else {
        log_ = std::make_shared<spdlog::logger>(
            "bench", open_file(job, job->threads + job->idle_threads > 1));
    }
    // Its own name for the level is in lower case, which the text layout has no use for.
    log_->set_pattern(job->workload == WORKLOAD_JSON
                          ? R"({"time":"%Y-%m-%dT%T.%fZ","level":"%l","thread":"%t",%v})"
                          : "%Y-%m-%dT%T.%fZ INFO  [%t] %v",
                      spdlog::pattern_time_type::utc);
}

void flush()
{
    log_->flush();
    if (signal_)
        signal_->flushed.acquire();
}

void log_request(const event *event, long id)
{
    log_->info(REQUEST_BRACES, id, event->text, event->status, event->took);
}

void log_constant(const event *, long)
{
    log_->log(spdlog::level::info, spdlog::string_view_t(CONSTANT_MESSAGE));
}

void log_integers(const event *event, long id)
{
    log_->info(INTEGERS_BRACES, id, event->status, event->bytes);
}

void log_string(const event *event, long)
{
    log_->info("{}", event->text);
}

void log_json(const event *event, long id)
{
    log_->info(JSON_BRACES, id, event->text, event->status, event->took, event->cached);
}

#define DEFINE_SITE(number, words, parts, ...)                                                     \
    void log_site_##number(const event *event, long id)                                            \
    {                                                                                              \
        log_->info(words parts, __VA_ARGS__);                                                      \
    }
FOR_EACH_MIX_SITE(DEFINE_SITE, MIX_AS_BRACES)

log_call *const mix[MIX_SITES] = MIX_TABLE;

void log_disabled(const event *event, long rounds)
{
    // The test first, because the compiler does not inline debug().
    FOR_EACH_DISABLED_CALL(rounds, if (log_->should_log(spdlog::level::debug)) log_->debug(
                                       REQUEST_BRACES, id, event->text, event->status, event->took))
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
    .close = spdlog::shutdown,
};

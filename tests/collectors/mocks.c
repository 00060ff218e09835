#include "collectors/mocks.h"

#include <poll.h>
#include <regex.h>
#include <sys/un.h>
#include <unistd.h>

#include "sink/collector/sender.h"

int listen_locally(int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", temp_path("socket"));
    unlink(address.sun_path);
    return listen_on(AF_UNIX, type, &address, sizeof address);
}

void open_tcp(struct endpoint endpoint, const char *settings)
{
    open_log("syslog=tcp:%s:%u %s", endpoint.host, endpoint.port, settings);
}

FILE *accept_stream(int listener)
{
    FILE *const stream = fdopen(accept4(listener, NULL, NULL, SOCK_CLOEXEC), "r");
    cr_assert_not_null(stream);
    return stream;
}

const char *receive(int fd)
{
    static char datagram[1 << 19];
    const ssize_t size = recv(fd, datagram, sizeof datagram - 1, 0);
    cr_assert_gt(size, 0);
    datagram[size] = '\0';
    return datagram;
}

const char *receive_frame(FILE *stream)
{
    static char message[1 << 19];
    int next = fgetc(stream);
    if (next == EOF)
        return NULL;
    MUST(next >= '1' && next <= '9');
    size_t size = 0;
    for (; next >= '0' && next <= '9'; next = fgetc(stream))
        size = size * 10 + (size_t)(next - '0');
    MUST(next == ' ' && size < sizeof message && fread(message, 1, size, stream) == size);
    message[size] = '\0';
    MUST(message[0] == '<' && !strchr(message, '\n'));
    return message;
}

const char *body_of(const char *message)
{
    regex_t header;
    cr_assert_eq(regcomp(&header,
                         "^<[0-9]{1,3}>1 [0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}"
                         "\\.[0-9]{1,6}(Z|[-+][0-9]{2}:[0-9]{2}) [!-~]{1,255} [!-~]{1,48} "
                         "[!-~]{1,128} - - ",
                         REG_EXTENDED),
                 0);
    regmatch_t match;
    const int mismatch = regexec(&header, message, 1, &match, 0);
    regfree(&header);
    cr_assert_eq(mismatch, 0, "%.200s", message);
    return message + match.rm_eo;
}

const char *end_of(const char *text, size_t size)
{
    cr_assert_geq(strlen(text), size, "%s", text);
    return text + strlen(text) - size;
}

int library_socket(void)
{
    const struct xl_sender *const sender = xl_table.sinks[0].state;
    return xl_fd_number(&sender->peer.socket);
}

bool collector_has_hung_up(void)
{
    struct pollfd state = {.fd = library_socket(), .events = POLLRDHUP};
    return state.fd < 0 || poll(&state, 1, 0) == 1;
}

/* libzstd and zlib behind one interface, each at its default level. */
#include <errno.h>
#include <stdlib.h>
#ifdef XL_HAVE_ZSTD
#include <zstd.h>
#endif
#ifdef XL_HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif

#include "archive/archive.h"
#include "os/sys.h"

struct method {
    bool (*open)(struct xl_codec *codec);
    int (*step)(struct xl_codec *codec, struct xl_span *input, struct xl_span *output);
    void (*close)(struct xl_codec *codec);
};

struct xl_codec {
    const struct method *method;
#ifdef XL_HAVE_ZSTD
    ZSTD_CCtx *zstd;
#endif
#ifdef XL_HAVE_ZLIB
    z_stream gzip;
#endif
    char output[128 * 1024];
};

#ifdef XL_HAVE_ZSTD
static bool open_zstd(struct xl_codec *codec)
{
    codec->zstd = ZSTD_createCCtx();
    if (codec->zstd)
        ZSTD_CCtx_setParameter(codec->zstd, ZSTD_c_checksumFlag, 1);
    return codec->zstd;
}

static int step_zstd(struct xl_codec *codec, struct xl_span *input, struct xl_span *output)
{
    const bool ends = input->size == 0;
    ZSTD_inBuffer in = {input->data, input->size, 0};
    ZSTD_outBuffer out = {codec->output, sizeof codec->output, 0};
    const size_t left =
        ZSTD_compressStream2(codec->zstd, &out, &in, ends ? ZSTD_e_end : ZSTD_e_continue);
    *input = xl_span_after(*input, in.pos);
    *output = (struct xl_span){codec->output, out.pos};
    return ZSTD_isError(left) ? -ENOMEM : ends && left == 0;
}

static void close_zstd(struct xl_codec *codec)
{
    ZSTD_freeCCtx(codec->zstd);
}
#endif

#ifdef XL_HAVE_ZLIB
static bool open_gzip(struct xl_codec *codec)
{
    enum { GZIP_HEADER = 16, DEFAULT_MEMORY = 8 };
    return deflateInit2(&codec->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_HEADER,
                        DEFAULT_MEMORY, Z_DEFAULT_STRATEGY) == Z_OK;
}

static int step_gzip(struct xl_codec *codec, struct xl_span *input, struct xl_span *output)
{
    z_stream *const stream = &codec->gzip;
    stream->next_in = (const Bytef *)input->data;
    stream->avail_in = (uInt)input->size;
    stream->next_out = (Bytef *)codec->output;
    stream->avail_out = sizeof codec->output;
    const int result = deflate(stream, input->size == 0 ? Z_FINISH : Z_NO_FLUSH);
    *input = xl_span_after(*input, input->size - stream->avail_in);
    *output = (struct xl_span){codec->output, sizeof codec->output - stream->avail_out};
    return result < 0 ? -EIO : result == Z_STREAM_END;
}

static void close_gzip(struct xl_codec *codec)
{
    deflateEnd(&codec->gzip);
}
#endif

static const struct method methods[XL_COMPRESS_GZIP + 1] = {
    [XL_COMPRESS_NONE] = {NULL, NULL, NULL},
#ifdef XL_HAVE_ZSTD
    [XL_COMPRESS_ZSTD] = {open_zstd, step_zstd, close_zstd},
#endif
#ifdef XL_HAVE_ZLIB
    [XL_COMPRESS_GZIP] = {open_gzip, step_gzip, close_gzip},
#endif
};

bool xl_codec_is_built(enum xl_compression method)
{
    return methods[method].open;
}

struct xl_codec *xl_codec_open(enum xl_compression method)
{
    struct xl_codec *const codec = XL_ALLOC(calloc(1, sizeof *codec));
    if (!codec)
        return NULL;
    codec->method = &methods[method];
    if (codec->method->open(codec))
        return codec;
    free(codec);
    return NULL;
}

int xl_codec_step(struct xl_codec *codec, struct xl_span *input, struct xl_span *output)
{
    return codec->method->step(codec, input, output);
}

void xl_codec_close(struct xl_codec *codec)
{
    if (codec)
        codec->method->close(codec);
    free(codec);
}

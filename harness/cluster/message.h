// What ranks send each other. They run one build, so numbers and structs go as they lie in memory.
#pragma once

#include "base/values/value.h"
#include "harness/cluster/post.h"

// Each lane of a rank talks to rank 0 under a tag of its own, and they speak in turn.
enum { TAG_SETUP, TAG_FIRST_LANE };

typedef enum {
    WORD_JOB,     // From rank 0: see parcel.h.
    WORD_PIECE,   // Of a file, or the list of the files that a path stands for.
    WORD_NOTHING, // There are no more jobs, or the file cannot be read.
    WORD_READY,   // From a lane, first. So rank 0 sends only to a lane that is listening.
    WORD_DONE,    // See parcel.h.
    WORD_FAILED,  // An Error.
    WORD_FETCH,   // A path, and an offset.
    WORD_DECLINED // Rank 0 must do this job itself, and the lane closes.
} Word;

// Start one to send with `message_begin`. If memory runs out, the arena says so.
typedef struct {
    Arena *arena;
    Envelope envelope;
    char *data;
    size_t capacity, read;
    const Source *source; // That of the last value, which the next one mostly shares.
} Message;

Message message_begin(Arena *arena, int rank, int tag, Word word);
void message_put(Message *message, const void *data, size_t size);
void message_put_text(Message *message, const char *text); // It may be NULL.
// With `places`, a relative path in the tree means to the receiver what it means here.
void message_put_value(Message *message, const Value *value, bool places);
// False, with nothing sent, if it is incomplete or too large.
bool message_send(const Post *post, const Message *message);
void word_send(const Post *post, int rank, int tag, Word word);

Message message_receive(const Post *post, Arena *arena, int rank, int tag);
void message_get(Message *message, void *data, size_t size);
Word message_get_word(Message *message);
const char *message_get_text(Message *message);
Value *message_get_value(Message *message);

#define MESSAGE_PUT(message, object) message_put(message, &(object), sizeof(object))
#define MESSAGE_GET(message, object) message_get(message, &(object), sizeof(object))

// Plays a raw dump into a node's ring, as docs/formats.md describes. The chunks must be the size of a slot.
//
//     cc -O2 -o producer producer.c && ./producer /dev/shm/thresher.ring beam.chunks 12

#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct identity {
    char magic[8];
    uint32_t version, slots;
    uint64_t chunk_bytes, first_slot, slot_stride;
};

struct descriptor {
    uint32_t run, flags;
    uint64_t sequence, first_frame, bytes;
};

enum { PUBLISHED = 128, FREE_RUNNING = 136, RELEASED = 256, DESCRIPTORS = 8192, LAST_OF_RUN = 1 };

int main(int argc, char **argv) {
    if (argc != 4) errx(2, "usage: producer RING DUMP RUN");
    struct stat ring_file, dump_file;
    int ring_fd = open(argv[1], O_RDWR), dump = open(argv[2], O_RDONLY);
    if (fstat(ring_fd, &ring_file) || fstat(dump, &dump_file)) errx(1, "cannot open the ring or the dump");
    if (lockf(ring_fd, F_TLOCK, 0)) errx(1, "another producer has the ring");
    char *ring = mmap(NULL, ring_file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd, 0);
    if (ring == MAP_FAILED) err(1, "cannot map the ring");
    struct identity id = *(struct identity *)ring;
    if (memcmp(id.magic, "THRSHRNG", 8) || id.version != 1) errx(1, "not a ring of version 1");

    _Atomic uint64_t *published = (void *)(ring + PUBLISHED), *released = (void *)(ring + RELEASED);
    struct descriptor *descriptors = (void *)(ring + DESCRIPTORS);
    while (atomic_load(released) != atomic_load(published)) usleep(1000);
    atomic_store((_Atomic uint64_t *)(ring + FREE_RUNNING), 0);

    uint64_t position = atomic_load(published), chunks = dump_file.st_size / id.chunk_bytes, frame = 0;
    for (uint64_t sequence = 0; sequence < chunks; sequence++) {
        while (position - atomic_load_explicit(released, memory_order_acquire) >= id.slots) usleep(100);
        char *slot = ring + id.first_slot + position % id.slots * id.slot_stride;
        if (read(dump, slot, id.chunk_bytes) != (ssize_t)id.chunk_bytes) errx(1, "cannot read the dump");
        uint32_t flags = sequence + 1 == chunks ? LAST_OF_RUN : 0;
        descriptors[position % id.slots] = (struct descriptor){atol(argv[3]), flags, sequence, frame, id.chunk_bytes};
        frame += *(uint32_t *)(slot + id.chunk_bytes - sizeof(uint32_t));
        atomic_store_explicit(published, ++position, memory_order_release);
    }
    while (atomic_load(released) != position) usleep(1000);
}

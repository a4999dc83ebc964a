package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Stamps by path. They are packed into pages of bytes, since a HashMap would take three times the
 * memory, and there is an entry for each file that a run changed.
 */
public final class StatFingerprintMap {
  private static final int PAGE = 1 << 16;

  /** An entry is the length of its key in two bytes, that of its stamp in one, and the two. */
  private static final int HEAD = 3;

  /** A key is the number of a path's folder in this list, and then the path's name. */
  private final List<FilePath> folders = new ArrayList<>();

  private final Map<FilePath, Integer> folderNumbers = new HashMap<>();

  private final List<byte[]> pages = new ArrayList<>();
  private int used = PAGE;

  /** For each path in the order of arrival, where its entry is, and its hash. */
  private int[] places = new int[16];

  private int[] hashes = new int[16];
  private int size;

  /** A hash table of those numbers, plus one. */
  private int[] table = new int[32];

  /** How many paths have had a stamp. They keep their numbers. */
  public int size() {
    return size;
  }

  public FilePath path(int number) {
    byte[] page = pages.get(places[number] / PAGE);
    int at = places[number] % PAGE;
    int length = keyLength(page, at) - Integer.BYTES;
    return folders
        .get(ByteBuffer.wrap(page).getInt(at + HEAD))
        .child(OsText.decode(page, at + HEAD + Integer.BYTES, length));
  }

  /** An empty text stands for no stamp. */
  String stamp(int number) {
    byte[] page = pages.get(places[number] / PAGE);
    int at = places[number] % PAGE;
    return OsText.decode(page, at + HEAD + keyLength(page, at), page[at + 2] & 0xff);
  }

  public Optional<String> get(FilePath path) {
    Integer folder = size == 0 ? null : folderNumbers.get(path.parent());
    if (folder == null) {
      return Optional.empty();
    }
    byte[] key = key(folder, path);
    int number = table[slot(key, Arrays.hashCode(key))] - 1;
    return number < 0 ? Optional.empty() : Optional.of(stamp(number)).filter(s -> !s.isEmpty());
  }

  public void put(FilePath path, String stamp) {
    int folder = folderNumbers.computeIfAbsent(path.parent(), _ -> folders.size());
    if (folder == folders.size()) {
      folders.add(path.parent());
    }
    byte[] key = key(folder, path);
    int hash = Arrays.hashCode(key);
    byte[] value = OsText.encode(stamp);
    int slot = slot(key, hash);
    int number = table[slot] - 1;
    if (number < 0) {
      number = size++;
      table[slot] = size;
      hashes[number] = hash;
      places[number] = allot(key, value.length);
    } else if (value.length
        > (pages.get(places[number] / PAGE)[places[number] % PAGE + 2] & 0xff)) {
      places[number] = allot(key, value.length);
    }
    byte[] page = pages.get(places[number] / PAGE);
    int at = places[number] % PAGE;
    page[at + 2] = (byte) value.length;
    System.arraycopy(value, 0, page, at + HEAD + key.length, value.length);
    if (size == places.length) {
      grow();
    }
  }

  private static byte[] key(int folder, FilePath path) {
    byte[] name = OsText.encode(path.name());
    return ByteBuffer.allocate(Integer.BYTES + name.length).putInt(folder).put(name).array();
  }

  private int allot(byte[] key, int room) {
    if (used + HEAD + key.length + room > PAGE) {
      pages.add(new byte[PAGE]);
      used = 0;
    }
    byte[] page = pages.getLast();
    int at = used;
    page[at] = (byte) (key.length >> 8);
    page[at + 1] = (byte) key.length;
    System.arraycopy(key, 0, page, at + HEAD, key.length);
    used += HEAD + key.length + room;
    return Math.addExact(Math.multiplyExact(pages.size() - 1, PAGE), at);
  }

  private static int keyLength(byte[] page, int at) {
    return (page[at] & 0xff) << 8 | (page[at + 1] & 0xff);
  }

  /** The slot that has a path, or the free one for it. */
  private int slot(byte[] key, int hash) {
    int slot = start(hash);
    while (table[slot] != 0 && !(hashes[table[slot] - 1] == hash && has(table[slot] - 1, key))) {
      slot = (slot + 1) % table.length;
    }
    return slot;
  }

  private int start(int hash) {
    return (hash * 0x9e3779b9) >>> Integer.numberOfLeadingZeros(table.length - 1);
  }

  private boolean has(int number, byte[] key) {
    byte[] page = pages.get(places[number] / PAGE);
    int from = places[number] % PAGE + HEAD;
    return Arrays.equals(page, from, from + keyLength(page, from - HEAD), key, 0, key.length);
  }

  private void grow() {
    places = Arrays.copyOf(places, 2 * size);
    hashes = Arrays.copyOf(hashes, 2 * size);
    table = new int[4 * size];
    for (int number = 0; number < size; number++) {
      int slot = start(hashes[number]);
      while (table[slot] != 0) {
        slot = (slot + 1) % table.length;
      }
      table[slot] = number + 1;
    }
  }
}

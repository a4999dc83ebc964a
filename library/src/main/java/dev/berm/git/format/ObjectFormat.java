package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.os.Digest;
import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.List;

/** The hash function that names a repository's objects: git's extensions.objectFormat. */
public enum ObjectFormat {
  SHA1("SHA-1", 20),
  SHA256("SHA-256", 32);

  private final String algorithm;
  final int hashSize;

  ObjectFormat(String algorithm, int hashSize) {
    this.algorithm = algorithm;
    this.hashSize = hashSize;
  }

  public static ObjectFormat of(FilePath gitFolder) {
    List<String> formats =
        ConfigParser.read(Repository.commonFolderOf(gitFolder).child("config"))
            .get("extensions.objectformat");
    return formats != null && formats.getLast().equals("sha256") ? SHA256 : SHA1;
  }

  static ObjectFormat ofId(String id) {
    return id.length() == 2 * SHA256.hashSize ? SHA256 : SHA1;
  }

  static byte[] header(String type, long size) {
    return (type + " " + size + "\0").getBytes(US_ASCII);
  }

  public String id(String type, byte[] content) {
    return Digest.of(algorithm, header(type, content.length), content);
  }

  /** A digest that gives the object's id once it has been fed the content. */
  public MessageDigest startObject(String type, long size) {
    MessageDigest digest = start();
    digest.update(header(type, size));
    return digest;
  }

  /** The id that stands for no object. */
  public String zeroId() {
    return "00".repeat(hashSize);
  }

  MessageDigest start() {
    return Digest.start(algorithm);
  }

  byte[] hash(InputStream content) throws IOException {
    MessageDigest digest = start();
    content.transferTo(new DigestOutputStream(OutputStream.nullOutputStream(), digest));
    return digest.digest();
  }
}

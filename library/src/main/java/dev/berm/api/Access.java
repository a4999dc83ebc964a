package dev.berm.api;

import dev.berm.BermException;
import dev.berm.config.OptionWord;
import dev.berm.core.os.FilePath;
import dev.berm.policy.LiveGrant;
import dev.berm.state.HostEnvironment;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Something that {@link Run#allow(java.util.List)} grants to a live run, as the flag of the same
 * name does at launch. A malformed value is a {@link BermException}.
 */
public final class Access {
  final LiveGrant grant;

  Access(LiveGrant grant) {
    this.grant = grant;
  }

  /** {@return access to read a file or folder} */
  public static Access read(Path path) {
    return of(LiveGrant.Kind.READ, FilePath.of(path.toAbsolutePath()));
  }

  /** {@return access to read and change a file or folder} */
  public static Access write(Path path) {
    return of(LiveGrant.Kind.WRITE, FilePath.of(path.toAbsolutePath()));
  }

  /** {@return access to a port of your machine's localhost} */
  public static Access hostPort(int port) {
    return of(LiveGrant.Kind.HOST_PORT, port);
  }

  /** {@return access to a port of the sandbox, from your machine's localhost} */
  public static Access publish(int port) {
    return of(LiveGrant.Kind.PUBLISH, port);
  }

  /** {@return access to a Unix socket of your machine} */
  public static Access socket(Path path) {
    return of(LiveGrant.Kind.SOCKET, FilePath.of(path.toAbsolutePath()));
  }

  /** {@return what an option of {@code berm allow} grants, such as {@code --read=~/data}} */
  public static Access option(String option) {
    OptionWord word = OptionWord.parse(option);
    HostEnvironment host = HostEnvironment.current();
    return new Access(
        LiveGrant.parse(word.flag(), word.value().orElse(""), host.folder(), host.namedHome()));
  }

  private static Access of(LiveGrant.Kind kind, Object value) {
    return new Access(new LiveGrant(kind, value.toString()));
  }

  /** {@return its flag, such as {@code --read}} */
  public String flag() {
    return grant.kind().flag();
  }

  /** {@return its absolute path, or its port} */
  public String value() {
    return grant.value();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Access access && grant.equals(access.grant);
  }

  @Override
  public int hashCode() {
    return grant.hashCode();
  }

  /** {@return its flag and value, quoted for a shell} */
  @Override
  public String toString() {
    return grant.toString();
  }
}

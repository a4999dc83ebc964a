package dev.berm.policy.secret;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Opens the source that a [[secrets]] entry names. No error repeats a value. */
record SecretSources(
    HostEnvironment host, MergedSettings settings, Predicate<FilePath> mayWrite, Secret secret) {
  private static final int MAX_SIZE = 16 << 10;
  private static final int SHORTEST = 4;
  private static final List<String> AWS_EXPORT = List.of("aws", "configure", "export-credentials");

  /** Reads the first value, or stops the run. A toolchain may have found the value already. */
  SecretSource open(@Nullable String found) {
    try {
      return found != null ? fixed(checked(found)) : open();
    } catch (IOException e) {
      String reason = BermException.reason(e);
      String problem = "cannot read " + secret.variable() + " from " + secret.origin() + ": ";
      String remedy = reason.contains("; ") ? "" : "; check that it gives the value outside Berm";
      throw secret.table().fault(problem + reason + remedy);
    }
  }

  private static SecretSource fixed(String value) {
    return () -> Optional.of(value);
  }

  private SecretSource open() throws IOException {
    if (secret.file().isPresent()) {
      return file(secret.file().get());
    }
    if (!secret.command().isEmpty()) {
      return command(secret.command());
    }
    String value = given(secret.variable());
    if (!secret.isAws()) {
      return fixed(checked(value));
    }
    if (!value.isEmpty()) {
      AwsKeys keys = new AwsKeys(value, given(AwsKeys.SECRET_VARIABLE), given("AWS_SESSION_TOKEN"));
      return fixed(keys.checked().packed());
    }
    FilePath shared = host.folderFrom("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
    return AwsKeys.inProfiles(OsText.ofFile(shared), awsProfile()).isPresent()
        ? file(shared)
        : command(AWS_EXPORT);
  }

  private String given(String variable) {
    return Secret.variableValue(host, settings, variable).orElse("").strip();
  }

  private String awsProfile() {
    return host.variable("AWS_PROFILE").orElse("default");
  }

  private SecretSource file(FilePath file) throws IOException {
    byte[] content =
        NoFollowFiles.read(ResolvedPath.real(file), 1 << 20)
            .orElseThrow(() -> new Errno(Errno.ENOENT));
    // A sandbox may be able to change a link on the way, so that is followed only once.
    boolean linksAreSafe =
        ResolvedPath.of(file).links().stream()
            .noneMatch(link -> mayWrite.test(link.path().parent()));
    FilePath watched = linksAreSafe ? file : ResolvedPath.real(file);
    return new FileSource(watched, valueIn(OsText.decode(content)), this::valueIn);
  }

  private SecretSource command(List<String> words) throws IOException {
    return new CommandSource(() -> {
      String text = HostCommand.run(host, mayWrite, words);
      long now = System.currentTimeMillis();
      long until = secret.refreshMillis().map(millis -> now + millis).orElse(Long.MAX_VALUE);
      return new CommandSource.Output(
          valueIn(text), secret.isAws() ? Math.min(until, AwsKeys.renewalTime(text)) : until);
    });
  }

  private String valueIn(String content) throws IOException {
    String text = content.startsWith("\ufeff") ? content.substring(1) : content;
    return secret.isAws() ? AwsKeys.parse(text, awsProfile()).checked().packed() : checked(text);
  }

  static String checked(String text) throws IOException {
    String value = text.strip();
    if (value.isEmpty()) {
      throw new IOException("it is not set or is empty; provide it, or remove this secret");
    }
    if (value.length() < SHORTEST
        || value.length() > MAX_SIZE
        || !value.chars().allMatch(c -> c >= ' ' && c <= '~')) {
      throw new IOException(
          "it is not one line of %s to %s printable ASCII characters; make the source give the value alone"
              .formatted(SHORTEST, MAX_SIZE));
    }
    return value;
  }
}

package dev.berm;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.List;

/** A refusal or failure for the user to read: its message names the cause and the remedy. */
public final class BermException extends RuntimeException {
  /** The exit status when Berm itself refused or failed. */
  public static final int REFUSED = 125;

  private final int status;
  private final List<String> details;

  public BermException(String message) {
    this(REFUSED, message);
  }

  public BermException(int status, String message) {
    this(status, message, List.of());
  }

  /** The details are further lines, for a remedy that does not fit on one. */
  public BermException(int status, String message, List<String> details) {
    super(message);
    this.status = status;
    this.details = List.copyOf(details);
  }

  /** Reads "cannot ACTION: CAUSE; REMEDY". */
  public BermException(String action, IOException cause, String remedy) {
    super("cannot " + action + ": " + reason(cause) + "; " + remedy, cause);
    this.status = REFUSED;
    this.details = List.of();
  }

  public List<String> details() {
    return details;
  }

  public int status() {
    return status;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }

  /** The cause of a failure in plain words, without the path that the JDK puts first. */
  public static String reason(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "No such file or directory";
    }
    if (failure instanceof AccessDeniedException) {
      return "Permission denied";
    }
    if (failure instanceof FileAlreadyExistsException) {
      return "File exists";
    }
    if (failure instanceof FileSystemException system && system.getReason() != null) {
      return system.getReason();
    }
    return String.valueOf(failure.getMessage());
  }
}

package dev.berm.network.github;

import java.util.List;
import java.util.function.Predicate;

/**
 * What the user's token may be used for.
 *
 * @param repositories those of the user's remotes, each as OWNER/NAME
 * @param branches whether the sandbox may push a branch of this name
 */
public record ApiScope(List<String> repositories, Predicate<String> branches) {
  /** GitHub ignores the case of ASCII letters. Java would also take U+212A for a k. */
  boolean has(String repository) {
    return repository.chars().allMatch(c -> c < 0x80)
        && repositories.stream().anyMatch(repository::equalsIgnoreCase);
  }

  void requireRepository(String repository) throws ApiRefusal {
    if (!has(repository)) {
      throw outside(repository);
    }
  }

  ApiRefusal outside(String what) {
    return ApiRefusal.forbidden(
        "the github profile reaches only %s, and not %s; do that outside the sandbox"
            .formatted(String.join(" and ", repositories), ApiRefusal.quote(what)));
  }

  /** For the head of a pull request that is to be opened or commented on. */
  void requireHead(String repository, String branch) throws ApiRefusal {
    if (!has(repository)) {
      throw outside("a pull request from " + repository);
    }
    if (!branches.test(branch)) {
      throw ApiRefusal.forbidden(
          "the pull request's branch %s is not one that this run may push; to allow it, pass --push with its name"
              .formatted(ApiRefusal.quote(branch)));
    }
  }
}

package dev.berm.network.github;

import dev.berm.state.Json;
import java.util.List;
import java.util.Map;

/** What must be true of a node id in a request. An id is opaque, so only the server can tell. */
public sealed interface NodeClaim {
  String id();

  /** The node is as {@link #lookup} gives it, or empty if there is none. */
  void check(ApiScope scope, Map<?, ?> node) throws ApiRefusal;

  /** An issue or a pull request of the repository. */
  record Visible(String id) implements NodeClaim {
    @Override
    public void check(ApiScope scope, Map<?, ?> node) throws ApiRefusal {
      // The words are the same for a node that does not exist, so they reveal nothing.
      if (!scope.has(nameOf(Json.map(node, "repository")))) {
        throw scope.outside("the node " + id);
      }
    }
  }

  /** A pull request of the repository, from an allowed branch. */
  record Commentable(String id) implements NodeClaim {
    @Override
    public void check(ApiScope scope, Map<?, ?> node) throws ApiRefusal {
      new Visible(id).check(scope, node);
      if (!(node.get("headRefName") instanceof String branch)) {
        throw ApiRefusal.unlisted("a comment on an issue");
      }
      scope.requireHead(nameOf(Json.map(node, "headRepository")), branch);
    }
  }

  /**
   * The repository, for a new pull request.
   *
   * @param head BRANCH, or OWNER:BRANCH for that owner's fork
   */
  record Base(String id, String head) implements NodeClaim {
    @Override
    public void check(ApiScope scope, Map<?, ?> node) throws ApiRefusal {
      String base = nameOf(node);
      if (!scope.has(base)) {
        throw scope.outside("the node " + id);
      }
      String[] parts = head.split(":", -1);
      switch (parts.length) {
        case 1 -> scope.requireHead(base, head);
        case 2 -> scope.requireHead(parts[0] + base.substring(base.indexOf('/')), parts[1]);
        default -> throw scope.outside("a pull request from " + head);
      }
    }
  }

  private static String nameOf(Map<?, ?> repository) {
    return repository.get("nameWithOwner") instanceof String name ? name : "a deleted repository";
  }

  /** The body of the gateway's own request about these claims' nodes. */
  static String lookup(List<NodeClaim> claims) {
    String query =
        """
        query BermNodes($ids: [ID!]!) { nodes(ids: $ids) {
          ...on Repository { nameWithOwner }
          ...on Issue { repository { nameWithOwner } }
          ...on PullRequest { repository { nameWithOwner } headRepository { nameWithOwner } headRefName }
        } }\
        """;
    List<String> ids = claims.stream().map(NodeClaim::id).toList();
    return Json.write(Json.object("query", query, "variables", Json.object("ids", ids)));
  }

  /** The nodes of the reply are in the order of the claims. */
  static void prove(ApiScope scope, List<NodeClaim> claims, Map<?, ?> reply) throws ApiRefusal {
    List<?> nodes = Json.list(Json.map(reply, "data"), "nodes");
    for (int i = 0; i < claims.size(); i++) {
      Object node = nodes.size() == claims.size() ? nodes.get(i) : Map.of();
      claims.get(i).check(scope, node instanceof Map<?, ?> found ? found : Map.of());
    }
  }
}

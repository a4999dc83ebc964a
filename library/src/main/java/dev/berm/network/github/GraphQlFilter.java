package dev.berm.network.github;

import dev.berm.core.os.Quantity;
import dev.berm.state.Json;
import graphql.language.Argument;
import graphql.language.AstPrinter;
import graphql.language.Directive;
import graphql.language.Field;
import graphql.language.FragmentDefinition;
import graphql.language.FragmentSpread;
import graphql.language.InlineFragment;
import graphql.language.Node;
import graphql.language.OperationDefinition;
import graphql.language.Selection;
import graphql.language.SelectionSet;
import graphql.language.TypeName;
import graphql.language.VariableReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Checks an operation against graphql.txt, and writes a new request of just what it has checked. So
 * the server cannot read the sandbox's text in another way than Berm did.
 */
public final class GraphQlFilter {
  /**
   * A request that may be sent once its claims have been proved.
   *
   * @param summary for the log, such as "mutation addComment"
   */
  public record Checked(String body, String summary, List<NodeClaim> claims) {}

  // Fragments may spread each other, in a cycle or doubling at each step.
  private static final int MAX_DEPTH = 40;
  private static final int MAX_LENGTH = 128 << 10;
  private static final int MAX_CHECKED_ARGUMENTS = 40;

  private static final String OWN_VARIABLE = "berm_";
  private static final Set<String> DIRECTIVES = Set.of("skip", "include");

  private final ApiScope scope;
  private final GraphQlOperation operation;
  private final StringBuilder out = new StringBuilder();
  private final Map<String, String> declarations = new LinkedHashMap<>();
  private final Map<String, Object> values = new LinkedHashMap<>();
  private final Map<String, String> viewsByPath = new HashMap<>();
  private final List<String> rootFields = new ArrayList<>();
  private final List<NodeClaim> claims = new ArrayList<>();
  private int checkedArguments;

  private GraphQlFilter(ApiScope scope, GraphQlOperation operation) {
    this.scope = scope;
    this.operation = operation;
  }

  public static Checked check(ApiScope scope, byte[] body) throws ApiRefusal {
    return new GraphQlFilter(scope, GraphQlOperation.parse(body)).check();
  }

  private Checked check() throws ApiRefusal {
    OperationDefinition definition = operation.definition();
    boolean mutation = definition.getOperation() == OperationDefinition.Operation.MUTATION;
    if (!mutation && definition.getOperation() != OperationDefinition.Operation.QUERY) {
      throw ApiRefusal.unlisted("a subscription");
    }
    requireNone(definition.getDirectives());
    selections(definition.getSelectionSet(), mutation ? "Mutation" : "Query", "", 0);
    if (mutation && rootFields.size() > 1) {
      throw ApiRefusal.tooLarge("one mutation");
    }
    String kind = mutation ? "mutation " : "query ";
    String name = Objects.toString(definition.getName(), "");
    String query = kind + name + inParentheses(List.copyOf(declarations.values())) + out;
    return new Checked(
        Json.write(Json.object("query", query, "variables", values)),
        kind + String.join(", ", rootFields.stream().distinct().toList()),
        List.copyOf(claims));
  }

  /** The path is that of the object in the reply. */
  private void selections(SelectionSet set, String view, String path, int depth) throws ApiRefusal {
    if (depth > MAX_DEPTH) {
      throw ApiRefusal.tooLarge(MAX_DEPTH + " levels of fields and fragments");
    }
    out.append('{');
    for (Selection<?> selection : set.getSelections()) {
      switch (selection) {
        case Field field -> field(field, view, path, depth);
        case InlineFragment inline -> {
          String inner = startFragment(inline.getTypeCondition(), inline.getDirectives(), view);
          selections(inline.getSelectionSet(), inner, path, depth + 1);
        }
        case FragmentSpread spread -> {
          FragmentDefinition named = operation.fragment(spread.getName());
          requireNone(named.getDirectives());
          String inner = startFragment(named.getTypeCondition(), spread.getDirectives(), view);
          selections(named.getSelectionSet(), inner, path, depth + 1);
        }
        default -> throw ApiRefusal.malformed("it has an unknown kind of selection");
      }
      if (out.append(' ').length() > MAX_LENGTH) {
        throw ApiRefusal.tooLarge(Quantity.formatSize(MAX_LENGTH) + " with its fragments spread");
      }
    }
    out.append('}');
  }

  /** Returns the view inside the fragment. */
  private String startFragment(@Nullable TypeName type, List<Directive> directives, String view)
      throws ApiRefusal {
    String name = type == null ? "" : Objects.requireNonNull(type.getName());
    out.append(name.isEmpty() ? "..." : "...on " + name);
    directives(directives);
    return FieldTable.viewOfFragment(view, name);
  }

  private void field(Field field, String view, String path, int depth) throws ApiRefusal {
    String name = field.getName();
    if (FieldTable.omits(view, name)) {
      out.append("__typename@skip(if:true)"); // a selection may not be empty
      return;
    }
    SelectionSet below = field.getSelectionSet();
    String inner = FieldTable.viewOfField(view, name).orElse("");
    boolean scalar = name.equals("__typename") || FieldTable.lists(view, name);
    if (below == null ? !scalar : inner.isEmpty()) {
      throw ApiRefusal.unlisted(view + "." + name);
    }
    if (path.isEmpty()) {
      rootFields.add(name);
    }
    out.append(field.getAlias() == null ? name : field.getAlias() + ":" + name);
    out.append(inParentheses(arguments(field, view)));
    directives(field.getDirectives());
    if (below != null) {
      // A server joins the selections of two fields with one alias, and runs them on the first.
      String here = path + "/" + field.getResultKey();
      if (!viewsByPath.computeIfAbsent(here, _ -> inner).equals(inner)) {
        throw ApiRefusal.malformed("two different fields are named " + field.getResultKey());
      }
      selections(below, inner, here, depth + 1);
    }
  }

  private List<String> arguments(Field field, String view) throws ApiRefusal {
    Map<String, Argument> given = GraphQlOperation.byName(field.getArguments());
    List<String> written = new ArrayList<>(takeChecked(view + "." + field.getName(), given));
    for (Argument argument : given.values()) {
      if (!FieldTable.lists("arguments", argument.getName())) {
        throw ApiRefusal.unlisted("the argument " + argument.getName() + " of " + field.getName());
      }
      written.add(copy(argument));
    }
    return written;
  }

  /** Removes the arguments that choose an object from those given, and returns them checked. */
  private List<String> takeChecked(String field, Map<String, Argument> given) throws ApiRefusal {
    return switch (field) {
      case "Query.repository" -> {
        String owner = text(take(given, "owner"), "owner");
        String name = text(take(given, "name"), "name");
        scope.requireRepository(owner + "/" + name);
        yield List.of(bind("owner", "String!", owner), bind("name", "String!", name));
      }
      case "Query.search" -> {
        String type = text(take(given, "type"), "type");
        String query = SearchQuery.confine(scope, type, text(take(given, "query"), "query"));
        yield List.of(bind("type", "SearchType!", type), bind("query", "String!", query));
      }
      case "Query.node" -> List.of(takeId(given, "id"));
      case "Check.isRequired" ->
          given.containsKey("pullRequestId") ? List.of(takeId(given, "pullRequestId")) : List.of();
      case "Mutation.createPullRequest" -> {
        Map<?, ?> input = takeInput(given, "createPullRequest");
        claims.add(
            new NodeClaim.Base(
                text(input.get("repositoryId"), "repositoryId"),
                text(input.get("headRefName"), "headRefName")));
        yield List.of(bind("input", "CreatePullRequestInput!", input));
      }
      case "Mutation.addComment" -> {
        Map<?, ?> input = takeInput(given, "addComment");
        claims.add(new NodeClaim.Commentable(text(input.get("subjectId"), "subjectId")));
        yield List.of(bind("input", "AddCommentInput!", input));
      }
      default -> List.of();
    };
  }

  private @Nullable Object take(Map<String, Argument> given, String name) throws ApiRefusal {
    Argument argument = given.remove(name);
    return argument == null ? null : operation.resolve(argument.getValue());
  }

  private String takeId(Map<String, Argument> given, String name) throws ApiRefusal {
    String id = text(take(given, name), name);
    claims.add(new NodeClaim.Visible(id));
    return bind(name, "ID!", id);
  }

  private Map<?, ?> takeInput(Map<String, Argument> given, String mutation) throws ApiRefusal {
    if (!(take(given, "input") instanceof Map<?, ?> input)) {
      throw ApiRefusal.malformed("input must be an object");
    }
    for (Object key : input.keySet()) {
      if (!FieldTable.lists(mutation, key.toString())) {
        throw ApiRefusal.unlisted(key + " in the input of " + mutation);
      }
    }
    return input;
  }

  /** For a name, an id or a search, of which GitHub takes none this long. */
  private static String text(@Nullable Object value, String name) throws ApiRefusal {
    if (value instanceof String text && text.length() <= 1000) {
      return text;
    }
    throw ApiRefusal.malformed(name + " must be a string of at most 1000 characters");
  }

  /** Writes an argument whose value is a variable of Berm's own. */
  private String bind(String argument, String type, Object value) throws ApiRefusal {
    if (++checkedArguments > MAX_CHECKED_ARGUMENTS) {
      throw ApiRefusal.tooLarge(MAX_CHECKED_ARGUMENTS + " arguments that choose an object");
    }
    String name = OWN_VARIABLE + checkedArguments;
    declarations.put(name, "$" + name + ":" + type);
    values.put(name, value);
    return argument + ":$" + name;
  }

  /** A field is checked even if its condition would skip it. */
  private void directives(List<Directive> directives) throws ApiRefusal {
    for (Directive directive : GraphQlOperation.byName(directives).values()) {
      if (!DIRECTIVES.contains(directive.getName())) {
        requireNone(List.of(directive));
      }
      out.append(' ').append(copy(directive));
    }
  }

  private static void requireNone(List<Directive> directives) throws ApiRefusal {
    if (!directives.isEmpty()) {
      throw ApiRefusal.unlisted("the directive @" + directives.getFirst().getName());
    }
  }

  private String copy(Node<?> node) throws ApiRefusal {
    declareVariablesIn(node);
    return AstPrinter.printAstCompact(node);
  }

  /** A server rejects a variable that is declared and not used. */
  private void declareVariablesIn(Node<?> node) throws ApiRefusal {
    if (node instanceof VariableReference reference) {
      String name = reference.getName();
      if (name.startsWith(OWN_VARIABLE)) {
        throw ApiRefusal.unlisted("a variable that starts with " + OWN_VARIABLE);
      }
      if (!declarations.containsKey(name)) {
        requireNone(operation.variable(name).getDirectives());
        declarations.put(name, AstPrinter.printAstCompact(operation.variable(name)));
        values.putAll(Json.object(name, operation.values().get(name)));
      }
    }
    for (Node<?> child : node.getChildren()) {
      declareVariablesIn(child);
    }
  }

  private static String inParentheses(List<String> items) {
    return items.isEmpty() ? "" : "(" + String.join(",", items) + ")";
  }
}

import java.sql.*;
import java.time.*;
import java.util.*;

public class Jdbc {
  static void check(Object got, Object want) {
    if (!Objects.equals(got, want)) throw new AssertionError("got " + got + ", want " + want);
  }

  /** Returns some columns of a result, with a space between columns and a comma between rows. */
  static String rows(ResultSet result, String... columns) throws SQLException {
    StringJoiner all = new StringJoiner(", ");
    while (result.next()) {
      StringJoiner row = new StringJoiner(" ");
      for (String column : columns) row.add(result.getString(column));
      all.add(row.toString());
    }
    return all.toString();
  }

  public static void main(String[] args) throws SQLException {
    try (Connection db = DriverManager.getConnection(args[0], "ada", "")) {
      DatabaseMetaData meta = db.getMetaData();
      check(rows(meta.getCatalogs(), "TABLE_CAT"), "tartan");
      check(rows(meta.getSchemas(), "TABLE_SCHEM"), "information_schema, pg_catalog, public");
      check(rows(meta.getTables(null, null, "%", new String[] {"TABLE"}), "TABLE_SCHEM", "TABLE_NAME"), "public flights, public planes");
      check(rows(meta.getColumns(null, "public", "flights", "%"), "COLUMN_NAME").split(", ").length, 20);
      check(rows(meta.getColumns(null, "public", "flights", "de%"), "COLUMN_NAME", "TYPE_NAME"), "dep_delay int8, dep_time int8, dest text");
      check(rows(meta.getColumns(null, null, "flights", "time\\_hour"), "TYPE_NAME", "IS_NULLABLE"), "timestamptz YES");
      check(rows(meta.getPrimaryKeys(null, "public", "flights"), "COLUMN_NAME", "KEY_SEQ"), "_key 1");
      check(rows(meta.getBestRowIdentifier(null, "public", "flights", 0, true), "COLUMN_NAME"), "_key");
      check(rows(meta.getIndexInfo(null, "public", "flights", false, true), "INDEX_NAME", "COLUMN_NAME", "ASC_OR_DESC"), "flights_pkey _key A");
      check(rows(meta.getImportedKeys(null, "public", "flights"), "FK_NAME"), "");
      check(rows(meta.getExportedKeys(null, "public", "flights"), "FK_NAME"), "");
      check(rows(meta.getFunctions(null, "public", "%"), "FUNCTION_NAME"), "");
      check(rows(meta.getProcedures(null, "public", "%"), "PROCEDURE_NAME"), "");
      check(rows(meta.getUDTs(null, "public", "%", null), "TYPE_NAME"), "");
      check(rows(meta.getTablePrivileges(null, "public", "flights"), "PRIVILEGE").contains("SELECT"), true);
      check(rows(meta.getTypeInfo(), "TYPE_NAME").contains("timestamptz"), true);
      check(meta.getSQLKeywords().contains("ilike"), true);
      check(meta.getMaxTableNameLength() > 0, true);
      check(db.getSchema(), "public");
      check(db.getTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
      check(db.isValid(5), true);

      PreparedStatement late = db.prepareStatement(
          "SELECT count(*), sum(distance), min(time_hour) FROM flights WHERE carrier = ? AND dep_delay > ? AND time_hour >= ? AND date(time_hour) > ?");
      check(late.getParameterMetaData().getParameterType(2), Types.BIGINT);
      check(late.getMetaData().getColumnTypeName(3), "timestamptz");
      for (int run = 0; run < 8; run++) { // the driver turns to a named statement and binary values after five
        late.setString(1, "UA");
        late.setInt(2, 60);
        late.setTimestamp(3, Timestamp.from(Instant.parse("2013-01-03T00:00:00Z")));
        late.setDate(4, java.sql.Date.valueOf("2013-01-02"));
        ResultSet result = late.executeQuery();
        result.next();
        check(List.of(result.getObject(1), result.getLong(2), result.getTimestamp(3).toInstant()), List.of(28L, 50914L, Instant.parse("2013-01-03T17:00:00Z")));
      }

      db.setAutoCommit(false);
      db.setReadOnly(true);
      Statement all = db.createStatement();
      all.setFetchSize(500);
      Savepoint start = db.setSavepoint();
      try {
        all.executeUpdate("INSERT INTO flights VALUES (1)");
        throw new AssertionError("a write was taken");
      } catch (SQLException refusal) {
        check(refusal.getSQLState(), "25006");
        db.rollback(start);
      }
      check(rows(all.executeQuery("SELECT * FROM \"public\".\"flights\""), "dest").split(", ").length, 6099);
      db.commit();
    }
  }
}

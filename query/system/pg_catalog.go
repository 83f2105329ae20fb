package system

import (
	"strconv"

	"github.com/tartandb/tartan/query/syntax"
)

// Tables and fixed objects have the numbers that they have in PostgreSQL, since some tools know those. Role 10 is Owner.

func init() {
	catalog := func(name string, oid int64, columns string, rows func(*Database, func(Row))) {
		define(syntax.SystemSchema, name, oid, columns, rows)
	}
	catalog("pg_namespace", 2615, "oid oid, nspname text, nspowner oid 10, nspacl text[]", func(_ *Database, add func(Row)) {
		for _, name := range schemas {
			add(Row{"oid": schemaIDs[name], "nspname": name})
		}
	})
	catalog("pg_class", 1259, `oid oid, relname text, relnamespace oid, reltype oid 0, reloftype oid 0, relowner oid 10, relam oid 2,
		relfilenode oid 0, reltablespace oid 0, relpages int4 0, reltuples float -1, relallvisible int4 0, reltoastrelid oid 0,
		relhasindex boolean false, relisshared boolean false, relpersistence text p, relkind text r, relnatts int2 1, relchecks int2 0,
		relhasrules boolean false, relhastriggers boolean false, relhassubclass boolean false, relrowsecurity boolean false,
		relforcerowsecurity boolean false, relispopulated boolean true, relreplident text d, relispartition boolean false, relrewrite oid 0,
		relfrozenxid oid 0, relminmxid oid 0, relacl text[], reloptions text[], relpartbound text`, classRows)
	catalog("pg_attribute", 1249, `attrelid oid, attname text, atttypid oid, attstattarget int4 -1, attlen int2, attnum int2, attndims int4 0,
		attcacheoff int4 -1, atttypmod int4 -1, attbyval boolean false, attalign text i, attstorage text, attcompression text '',
		attnotnull boolean, atthasdef boolean false, atthasmissing boolean false, attidentity text '', attgenerated text '',
		attisdropped boolean false, attislocal boolean true, attinhcount int4 0, attcollation oid, attacl text[], attoptions text[],
		attfdwoptions text[], attmissingval text`, attributeRows)
	catalog("pg_type", 1247, `oid oid, typname text, typnamespace oid 11, typowner oid 10, typlen int2 -1, typbyval boolean false,
		typtype text b, typcategory text A, typispreferred boolean false, typisdefined boolean true, typdelim text, typrelid oid 0,
		typsubscript regproc 0, typelem oid 0, typarray oid 0, typinput regproc, typoutput regproc 0, typreceive regproc, typsend regproc 0,
		typmodin regproc 0, typmodout regproc 0, typanalyze regproc 0, typalign text i, typstorage text x, typnotnull boolean false,
		typbasetype oid 0, typtypmod int4 -1, typndims int4 0, typcollation oid, typdefaultbin text, typdefault text, typacl text[]`, typeRows)
	catalog("pg_index", 2610, `indexrelid oid, indrelid oid, indnatts int2 1, indnkeyatts int2 1, indisunique boolean true,
		indnullsnotdistinct boolean false, indisprimary boolean true, indisexclusion boolean false, indimmediate boolean true,
		indisclustered boolean false, indisvalid boolean true, indcheckxmin boolean false, indisready boolean true, indislive boolean true,
		indisreplident boolean false, indkey int2vector [0:0]={1}, indcollation oid[] [0:0]={100}, indclass oid[] [0:0]={3126},
		indoption int2vector [0:0]={0}, indexprs text, indpred text`, eachStored(func(r *relation) Row {
		return Row{"indexrelid": r.indexID(), "indrelid": r.id()}
	}))
	catalog("pg_constraint", 2606, `oid oid, conname text, connamespace oid 2200, contype text p, condeferrable boolean false,
		condeferred boolean false, convalidated boolean true, conrelid oid, contypid oid 0, conindid oid, conparentid oid 0, confrelid oid 0,
		confupdtype text ' ', confdeltype text ' ', confmatchtype text ' ', conislocal boolean true, coninhcount int4 0,
		connoinherit boolean true, conkey integer[] {1}, confkey integer[], conpfeqop oid[], conppeqop oid[], conffeqop oid[],
		confdelsetcols integer[], conexclop oid[], conbin text`, eachStored(func(r *relation) Row {
		return Row{"oid": r.keyID(), "conname": r.keyName(), "conrelid": r.id(), "conindid": r.indexID()}
	}))
	catalog("pg_am", 2601, "oid oid, amname text, amhandler regproc 0, amtype text",
		fixed(Row{"oid": "2", "amname": "tartan", "amtype": "t"}, Row{"oid": "403", "amname": "btree", "amtype": "i"}))
	catalog("pg_opclass", 2616, `oid oid 3126, opcmethod oid 403, opcname text text_ops, opcnamespace oid 11, opcowner oid 10,
		opcfamily oid 0, opcintype oid 25, opcdefault boolean true, opckeytype oid 0`, fixed(nil))
	catalog("pg_collation", 3456, `oid oid, collname text, collnamespace oid 11, collowner oid 10, collprovider text c,
		collisdeterministic boolean true, collencoding int4 -1, collcollate text C, collctype text C, colliculocale text, collversion text`,
		fixed(Row{"oid": "100", "collname": "default"}, Row{"oid": "950", "collname": "C"}))
	catalog("pg_database", 1262, `oid oid 5, datname text tartan, datdba oid 10, encoding int4 6, datlocprovider text c,
		datistemplate boolean false, datallowconn boolean true, datconnlimit int4 -1, datfrozenxid oid 0, datminmxid oid 0,
		dattablespace oid 1663, datcollate text C, datctype text C, daticulocale text, datcollversion text, datacl text[]`, fixed(nil))
	catalog("pg_tablespace", 1213, "oid oid 1663, spcname text pg_default, spcowner oid 10, spcacl text[], spcoptions text[]", fixed(nil))
	catalog("pg_roles", 12000, `rolname text tartan, rolsuper boolean false, rolinherit boolean true, rolcreaterole boolean false,
		rolcreatedb boolean false, rolcanlogin boolean true, rolreplication boolean false, rolconnlimit int4 -1, rolpassword text ********,
		rolvaliduntil timestamp, rolbypassrls boolean false, rolconfig text[], oid oid 10`, fixed(nil))
	catalog("pg_user", 12001, `usename text tartan, usesysid oid 10, usecreatedb boolean false, usesuper boolean false, userepl boolean false,
		usebypassrls boolean false, passwd text ********, valuntil timestamp, useconfig text[]`, fixed(nil))
	catalog("pg_settings", 12002, `name text, setting text, unit text, category text, short_desc text, extra_desc text, context text user,
		vartype text string, source text default, min_val text, max_val text, enumvals text[], boot_val text, reset_val text,
		sourcefile text, sourceline int4, pending_restart boolean false`, func(d *Database, add func(Row)) {
		for _, s := range Settings {
			add(Row{"name": s.Name, "setting": s.In(d.Settings), "boot_val": s.Default})
		}
	})
	catalog("pg_tables", 12003, `schemaname text public, tablename text, tableowner text tartan, tablespace text, hasindexes boolean true,
		hasrules boolean false, hastriggers boolean false, rowsecurity boolean false`, eachStored(func(r *relation) Row { return Row{"tablename": r.name} }))
	catalog("pg_indexes", 12004, "schemaname text public, tablename text, indexname text, tablespace text, indexdef text", eachStored(func(r *relation) Row {
		return Row{"tablename": r.name, "indexname": r.keyName(), "indexdef": r.indexDefinition()}
	}))
	catalog("pg_get_keywords", 12005, "word text, catcode text R, catdesc text reserved", func(_ *Database, add func(Row)) {
		for _, word := range syntax.Keywords() {
			add(Row{"word": word})
		}
	})
	catalog("pg_proc", 1255, `oid oid 0, proname text '', pronamespace oid 11, proowner oid 10, prolang oid 12, procost float 1,
		prorows float 0, provariadic oid 0, prosupport regproc 0, prokind text f, prosecdef boolean false, proleakproof boolean false,
		proisstrict boolean true, proretset boolean false, provolatile text i, proparallel text s, pronargs int2 0, pronargdefaults int2 0,
		prorettype oid 0, proargtypes oid[] {}, proallargtypes oid[], proargmodes text[], proargnames text[], proargdefaults text,
		protrftypes oid[], prosrc text '', probin text, prosqlbody text, proconfig text[], proacl text[]`, procedureRows)
	uncounted := eachStored(func(r *relation) Row { return Row{"relid": r.id(), "relname": r.name} })
	catalog("pg_stat_user_tables", 12008, `relid oid, schemaname text public, relname text, seq_scan integer, seq_tup_read integer,
		idx_scan integer, idx_tup_fetch integer, n_tup_ins integer, n_tup_upd integer, n_tup_del integer, n_tup_hot_upd integer,
		n_live_tup integer, n_dead_tup integer, n_mod_since_analyze integer, n_ins_since_vacuum integer, last_vacuum timestamp,
		last_autovacuum timestamp, last_analyze timestamp, last_autoanalyze timestamp, vacuum_count integer, autovacuum_count integer,
		analyze_count integer, autoanalyze_count integer`, uncounted)
	catalog("pg_statio_all_tables", 12009, `relid oid, schemaname text public, relname text, heap_blks_read integer, heap_blks_hit integer,
		idx_blks_read integer, idx_blks_hit integer, toast_blks_read integer, toast_blks_hit integer, tidx_blks_read integer,
		tidx_blks_hit integer`, uncounted)
}

func eachStored(row func(*relation) Row) func(*Database, func(Row)) {
	return func(d *Database, add func(Row)) {
		for _, r := range d.stored() {
			add(row(r))
		}
	}
}

func classRows(d *Database, add func(Row)) {
	for _, r := range d.relations() {
		schema := schemaIDs[r.schema]
		if add(Row{"oid": r.id(), "relname": r.name, "relnamespace": schema, "relhasindex": strconv.FormatBool(r.stored != nil),
			"relnatts": number(r.columnCount())}); r.stored != nil {
			add(Row{"oid": r.indexID(), "relname": r.keyName(), "relnamespace": schema, "relkind": "i", "relam": "403", "relreplident": "n"})
		}
	}
}

func attributeRows(d *Database, add func(Row)) {
	for _, r := range d.withColumns() {
		for i, c := range r.columns {
			t, _ := TypeOf(c.Type)
			oid, size := OIDOf(c.Type)
			isKey := i == 0 && r.stored != nil
			row := Row{"attrelid": r.id(), "attname": c.Name, "atttypid": number(oid), "attlen": number(int(size)), "attnum": number(i + 1),
				"attbyval": strconv.FormatBool(size > 0 && size <= 8), "attstorage": storage(size), "attnotnull": strconv.FormatBool(isKey), "attcollation": t.collation()}
			if add(row); isKey {
				row["attrelid"] = r.indexID()
				add(row)
			}
		}
	}
}

func typeRows(d *Database, add func(Row)) {
	ids := map[string]string{}
	for id, name := range d.ProcedureNames().all() {
		ids[name] = id
	}
	row := func(oid uint32, name, prefix string, t *Type) Row {
		return Row{"oid": number(oid), "typname": name, "typdelim": ",", "typcollation": t.collation(),
			"typinput": ids[prefix+"in"], "typoutput": ids[prefix+"out"], "typreceive": ids[prefix+"recv"], "typsend": ids[prefix+"send"]}
	}
	for _, t := range types {
		item, array := row(t.OID, t.Name, t.procedurePrefix(), &t), row(t.ArrayOID, "_"+t.Name, arrayPrefix, &t)
		item["typlen"], item["typcategory"], item["typarray"] = number(int(t.Size)), t.Category, number(t.ArrayOID)
		item["typbyval"], item["typstorage"], array["typelem"] = strconv.FormatBool(t.Size > 0 && t.Size <= 8), storage(t.Size), number(t.OID)
		add(item)
		add(array)
	}
}

func procedureRows(d *Database, add func(Row)) {
	for id, name := range d.ProcedureNames().all() {
		add(Row{"oid": id, "proname": name, "prosrc": name})
	}
}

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
		relfilenode oid 0, reltablespace oid 0, relpages integer 0, reltuples float -1, relallvisible integer 0, reltoastrelid oid 0,
		relhasindex boolean false, relisshared boolean false, relpersistence text p, relkind text r, relchecks integer 0,
		relhasrules boolean false, relhastriggers boolean false, relhassubclass boolean false, relrowsecurity boolean false,
		relforcerowsecurity boolean false, relispopulated boolean true, relreplident text d, relispartition boolean false,
		relacl text[], reloptions text[], relpartbound text`, classRows)
	catalog("pg_attribute", 1249, `attrelid oid, attname text, atttypid oid, attstattarget integer -1, attlen integer, attnum integer,
		attndims integer 0, atttypmod integer -1, attstorage text, attcompression text '', attnotnull boolean, atthasdef boolean false,
		atthasmissing boolean false, attidentity text '', attgenerated text '', attisdropped boolean false, attislocal boolean true,
		attinhcount integer 0, attcollation oid, attacl text[], attoptions text[], attfdwoptions text[]`, attributeRows)
	catalog("pg_type", 1247, `oid oid, typname text, typnamespace oid 11, typowner oid 10, typlen integer -1, typtype text b,
		typcategory text A, typisdefined boolean true, typdelim text, typrelid oid 0, typelem oid 0, typarray oid 0, typinput text array_in,
		typreceive text array_recv, typstorage text x, typnotnull boolean false, typbasetype oid 0, typtypmod integer -1, typndims integer 0,
		typcollation oid, typdefault text, typacl text[]`, typeRows)
	catalog("pg_index", 2610, `indexrelid oid, indrelid oid, indnatts integer 1, indnkeyatts integer 1, indisunique boolean true,
		indnullsnotdistinct boolean false, indisprimary boolean true, indisexclusion boolean false, indimmediate boolean true,
		indisclustered boolean false, indisvalid boolean true, indisready boolean true, indislive boolean true, indisreplident boolean false,
		indkey integer[] [0:0]={1}, indcollation oid[] [0:0]={100}, indclass oid[] [0:0]={3126}, indoption integer[] [0:0]={0},
		indexprs text, indpred text`, eachStored(func(r *relation) Row { return Row{"indexrelid": r.indexID(), "indrelid": r.id()} }))
	catalog("pg_constraint", 2606, `oid oid, conname text, connamespace oid 2200, contype text p, condeferrable boolean false,
		condeferred boolean false, convalidated boolean true, conrelid oid, contypid oid 0, conindid oid, conparentid oid 0, confrelid oid 0,
		confupdtype text ' ', confdeltype text ' ', confmatchtype text ' ', conislocal boolean true, coninhcount integer 0,
		connoinherit boolean true, conkey integer[] {1}, confkey integer[], conbin text`, eachStored(func(r *relation) Row {
		return Row{"oid": r.keyID(), "conname": r.keyName(), "conrelid": r.id(), "conindid": r.indexID()}
	}))
	catalog("pg_am", 2601, "oid oid, amname text, amtype text",
		fixed(Row{"oid": "2", "amname": "tartan", "amtype": "t"}, Row{"oid": "403", "amname": "btree", "amtype": "i"}))
	catalog("pg_opclass", 2616, "oid oid 3126, opcmethod oid 403, opcname text text_ops, opcnamespace oid 11, opcintype oid 25, opcdefault boolean true", fixed(nil))
	catalog("pg_collation", 3456, "oid oid, collname text, collnamespace oid 11, collowner oid 10, collcollate text C, collctype text C",
		fixed(Row{"oid": "100", "collname": "default"}, Row{"oid": "950", "collname": "C"}))
	catalog("pg_database", 1262, `oid oid 5, datname text tartan, datdba oid 10, encoding integer 6, datlocprovider text c,
		datistemplate boolean false, datallowconn boolean true, datconnlimit integer -1, dattablespace oid 1663, datcollate text C,
		datctype text C, daticulocale text, datacl text[]`, fixed(nil))
	catalog("pg_tablespace", 1213, "oid oid 1663, spcname text pg_default, spcowner oid 10, spcacl text[], spcoptions text[]", fixed(nil))
	catalog("pg_roles", 12000, `rolname text tartan, rolsuper boolean false, rolinherit boolean true, rolcreaterole boolean false,
		rolcreatedb boolean false, rolcanlogin boolean true, rolreplication boolean false, rolconnlimit integer -1, rolvaliduntil timestamp,
		rolbypassrls boolean false, oid oid 10`, fixed(nil))
	catalog("pg_user", 12001, "usename text tartan, usesysid oid 10, usecreatedb boolean false, usesuper boolean false", fixed(nil))
	catalog("pg_settings", 12002, "name text, setting text, unit text, boot_val text", func(d *Database, add func(Row)) {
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

	catalog("pg_attrdef", 2604, "oid oid, adrelid oid, adnum integer, adbin text", nil)
	catalog("pg_auth_members", 1261, "roleid oid, member oid, grantor oid, admin_option boolean", nil)
	catalog("pg_depend", 2608, "classid oid, objid oid, objsubid integer, refclassid oid, refobjid oid, refobjsubid integer, deptype text", nil)
	catalog("pg_description", 2609, "objoid oid, classoid oid, objsubid integer, description text", nil)
	catalog("pg_enum", 3501, "oid oid, enumtypid oid, enumsortorder float, enumlabel text", nil)
	catalog("pg_extension", 3079, "oid oid, extname text, extowner oid, extnamespace oid, extversion text", nil)
	catalog("pg_inherits", 2611, "inhrelid oid, inhparent oid, inhseqno integer, inhdetachpending boolean", nil)
	catalog("pg_matviews", 12006, "schemaname text, matviewname text, matviewowner text, ispopulated boolean, definition text", nil)
	catalog("pg_policy", 3256, "oid oid, polname text, polrelid oid, polcmd text, polpermissive boolean, polroles oid[], polqual text, polwithcheck text", nil)
	catalog("pg_proc", 1255, `oid oid, proname text, pronamespace oid, proowner oid, prokind text, proretset boolean, pronargs integer,
		prorettype oid, proargtypes oid[], proallargtypes oid[], proargmodes text[], proargnames text[], prosrc text`, nil)
	catalog("pg_publication", 6104, "oid oid, pubname text, pubowner oid, puballtables boolean", nil)
	catalog("pg_publication_namespace", 6237, "oid oid, pnpubid oid, pnnspid oid", nil)
	catalog("pg_publication_rel", 6106, "oid oid, prpubid oid, prrelid oid, prqual text, prattrs integer[]", nil)
	catalog("pg_range", 3541, "rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid", nil)
	catalog("pg_sequence", 2224, `seqrelid oid, seqtypid oid, seqstart integer, seqincrement integer, seqmax integer, seqmin integer,
		seqcache integer, seqcycle boolean`, nil)
	catalog("pg_statistic_ext", 3381, "oid oid, stxrelid oid, stxname text, stxnamespace oid, stxstattarget integer, stxkeys integer[], stxkind text[]", nil)
	catalog("pg_trigger", 2620, "oid oid, tgrelid oid, tgname text, tgfoid oid, tgenabled text, tgisinternal boolean, tgconstraint oid", nil)
	catalog("pg_views", 12007, "schemaname text, viewname text, viewowner text, definition text", nil)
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
		if add(Row{"oid": r.id(), "relname": r.name, "relnamespace": schema, "relhasindex": strconv.FormatBool(r.stored != nil)}); r.stored != nil {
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
				"attstorage": storage(size), "attnotnull": strconv.FormatBool(isKey), "attcollation": t.collation()}
			if add(row); isKey {
				row["attrelid"] = r.indexID()
				add(row)
			}
		}
	}
}

func typeRows(_ *Database, add func(Row)) {
	for _, t := range types {
		add(Row{"oid": number(t.OID), "typname": t.Name, "typlen": number(int(t.Size)), "typcategory": t.Category, "typdelim": ",",
			"typarray": number(t.ArrayOID), "typinput": t.Name + "in", "typreceive": t.Name + "recv", "typstorage": storage(t.Size), "typcollation": t.collation()})
		add(Row{"oid": number(t.ArrayOID), "typname": "_" + t.Name, "typdelim": ",", "typelem": number(t.OID), "typcollation": t.collation()})
	}
}

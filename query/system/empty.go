package system

import "github.com/tartandb/tartan/query/syntax"

// These catalogs list things that Tartan does not have. They have no rows, and are there for the tools' queries to join.

func init() {
	catalog := func(name string, oid int64, columns string) { define(syntax.SystemSchema, name, oid, columns, nil) }
	catalog("pg_aggregate", 2600, `aggfnoid regproc, aggkind text, aggnumdirectargs int2, aggtransfn regproc, aggfinalfn regproc,
		aggcombinefn regproc, aggserialfn regproc, aggdeserialfn regproc, aggmtransfn regproc, aggminvtransfn regproc, aggmfinalfn regproc,
		aggfinalextra boolean, aggmfinalextra boolean, aggfinalmodify text, aggmfinalmodify text, aggsortop oid, aggtranstype oid,
		aggtransspace int4, aggmtranstype oid, aggmtransspace int4, agginitval text, aggminitval text`)
	catalog("pg_attrdef", 2604, "oid oid, adrelid oid, adnum int2, adbin text")
	catalog("pg_auth_members", 1261, "roleid oid, member oid, grantor oid, admin_option boolean")
	catalog("pg_cast", 2605, "oid oid, castsource oid, casttarget oid, castfunc oid, castcontext text, castmethod text")
	catalog("pg_conversion", 2607, `oid oid, conname text, connamespace oid, conowner oid, conforencoding int4, contoencoding int4,
		conproc regproc, condefault boolean`)
	catalog("pg_default_acl", 826, "oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype text, defaclacl text[]")
	catalog("pg_depend", 2608, "classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, deptype text")
	catalog("pg_description", 2609, "objoid oid, classoid oid, objsubid int4, description text")
	catalog("pg_enum", 3501, "oid oid, enumtypid oid, enumsortorder float, enumlabel text")
	catalog("pg_event_trigger", 3466, "oid oid, evtname text, evtevent text, evtowner oid, evtfoid oid, evtenabled text, evttags text[]")
	catalog("pg_extension", 3079, `oid oid, extname text, extowner oid, extnamespace oid, extrelocatable boolean, extversion text,
		extconfig oid[], extcondition text[]`)
	catalog("pg_foreign_data_wrapper", 2328, `oid oid, fdwname text, fdwowner oid, fdwhandler oid, fdwvalidator oid, fdwacl text[],
		fdwoptions text[]`)
	catalog("pg_foreign_server", 1417, `oid oid, srvname text, srvowner oid, srvfdw oid, srvtype text, srvversion text, srvacl text[],
		srvoptions text[]`)
	catalog("pg_foreign_table", 3118, "ftrelid oid, ftserver oid, ftoptions text[]")
	catalog("pg_inherits", 2611, "inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending boolean")
	catalog("pg_language", 2612, `oid oid, lanname text, lanowner oid, lanispl boolean, lanpltrusted boolean, lanplcallfoid oid,
		laninline oid, lanvalidator oid, lanacl text[]`)
	catalog("pg_matviews", 12116, `schemaname text, matviewname text, matviewowner text, tablespace text, hasindexes boolean,
		ispopulated boolean, definition text`)
	catalog("pg_operator", 2617, `oid oid, oprname text, oprnamespace oid, oprowner oid, oprkind text, oprcanmerge boolean,
		oprcanhash boolean, oprleft oid, oprright oid, oprresult oid, oprcom oid, oprnegate oid, oprcode regproc, oprrest regproc,
		oprjoin regproc`)
	catalog("pg_partitioned_table", 3350, `partrelid oid, partstrat text, partnatts int2, partdefid oid, partattrs int2vector,
		partclass oid[], partcollation oid[], partexprs text`)
	catalog("pg_policies", 12119, `schemaname text, tablename text, policyname text, permissive text, roles text[], cmd text, qual text,
		with_check text`)
	catalog("pg_policy", 3256, `oid oid, polname text, polrelid oid, polcmd text, polpermissive boolean, polroles oid[], polqual text,
		polwithcheck text`)
	catalog("pg_publication", 6104, `oid oid, pubname text, pubowner oid, puballtables boolean, pubinsert boolean, pubupdate boolean,
		pubdelete boolean, pubtruncate boolean, pubviaroot boolean`)
	catalog("pg_publication_namespace", 6237, "oid oid, pnpubid oid, pnnspid oid")
	catalog("pg_publication_rel", 6106, "oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2vector")
	catalog("pg_range", 3541, `rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid, rngcanonical regproc,
		rngsubdiff regproc`)
	catalog("pg_rewrite", 2618, `oid oid, rulename text, ev_class oid, ev_type text, ev_enabled text, is_instead boolean, ev_qual text,
		ev_action text`)
	catalog("pg_sequence", 2224, `seqrelid oid, seqtypid oid, seqstart integer, seqincrement integer, seqmax integer, seqmin integer,
		seqcache integer, seqcycle boolean`)
	catalog("pg_sequences", 12127, `schemaname text, sequencename text, sequenceowner text, data_type oid, start_value integer,
		min_value integer, max_value integer, increment_by integer, cycle boolean, cache_size integer, last_value integer`)
	catalog("pg_shdescription", 2396, "objoid oid, classoid oid, description text")
	catalog("pg_statistic_ext", 3381, `oid oid, stxrelid oid, stxname text, stxnamespace oid, stxowner oid, stxstattarget int4,
		stxkeys int2vector, stxkind text[], stxexprs text`)
	catalog("pg_stats", 12130, `schemaname text, tablename text, attname text, inherited boolean, null_frac float, avg_width int4,
		n_distinct float, most_common_vals text, most_common_freqs float[], histogram_bounds text, correlation float, most_common_elems text,
		most_common_elem_freqs float[], elem_count_histogram float[]`)
	catalog("pg_trigger", 2620, `oid oid, tgrelid oid, tgparentid oid, tgname text, tgfoid oid, tgtype int2, tgenabled text,
		tgisinternal boolean, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable boolean, tginitdeferred boolean,
		tgnargs int2, tgattr int2vector, tgargs bytes, tgqual text, tgoldtable text, tgnewtable text`)
	catalog("pg_user_mappings", 12132, "umid oid, srvid oid, srvname text, umuser oid, usename text, umoptions text[]")
	catalog("pg_views", 12133, "schemaname text, viewname text, viewowner text, definition text")

	view("check_constraints", "constraint_catalog text, constraint_schema text, constraint_name text, check_clause text", nil)
	view("referential_constraints", `constraint_catalog text, constraint_schema text, constraint_name text, unique_constraint_catalog text,
		unique_constraint_schema text, unique_constraint_name text, match_option text, update_rule text, delete_rule text`, nil)
	view("sequences", `sequence_catalog text, sequence_schema text, sequence_name text, data_type text, numeric_precision int4,
		numeric_precision_radix int4, numeric_scale int4, start_value text, minimum_value text, maximum_value text, increment text,
		cycle_option text`, nil)
	view("triggers", `trigger_catalog text, trigger_schema text, trigger_name text, event_manipulation text, event_object_catalog text,
		event_object_schema text, event_object_table text, action_order int4, action_condition text, action_statement text,
		action_orientation text, action_timing text, action_reference_old_table text, action_reference_new_table text,
		action_reference_old_row text, action_reference_new_row text, created timestamp`, nil)
	view("views", `table_catalog text, table_schema text, table_name text, view_definition text, check_option text, is_updatable text,
		is_insertable_into text, is_trigger_updatable text, is_trigger_deletable text, is_trigger_insertable_into text`, nil)
	view("routines", `specific_catalog text, specific_schema text, specific_name text, routine_catalog text, routine_schema text,
		routine_name text, routine_type text, data_type text, routine_definition text, external_language text`, nil)
	view("parameters", `specific_catalog text, specific_schema text, specific_name text, ordinal_position int4, parameter_mode text,
		parameter_name text, data_type text`, nil)
}

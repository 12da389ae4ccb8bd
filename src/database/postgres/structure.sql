-- One row for each table in `own`, in the shape of `structure::Table`.
dependencies_of_others as (
  select d.* from pg_depend d
  where d.deptype = 'n' and d.classid <> 'pg_attrdef'::regclass
    and not (d.classid = 'pg_constraint'::regclass
      and d.objid in (select oid from pg_constraint where conrelid in (select oid from own)))
),
columns as (
  select * from pg_attribute where attrelid in (select oid from own) and attnum > 0 and not attisdropped
)
select jsonb_build_object(
  'name', t.relname,
  'owner', pg_get_userbyid(t.relowner),
  'may_alter', pg_has_role(t.relowner, 'usage'),
  'is_partitioned', t.relkind = 'p',
  'is_unlogged', t.relpersistence = 'u',
  'has_attachments', t.relrowsecurity or t.relreplident <> 'd'
    or exists (select from pg_constraint where conrelid = t.oid and contype = 'f' and confrelid not in (select oid from own))
    or exists (select from pg_trigger where tgrelid = t.oid and not tgisinternal)
    or t.relname in (select tablename from pg_publication_tables where schemaname = current_schema()),
  'columns', array(
    select jsonb_build_object(
      'name', attname,
      'data_type', format_type(atttypid, atttypmod),
      'is_required', attnotnull,
      'default', (select pg_get_expr(adbin, adrelid) from pg_attrdef where adrelid = t.oid and adnum = attnum))
    from columns where attrelid = t.oid order by attnum),
  'key', array(
    select attname from columns
    where attrelid = t.oid and attnum in (select unnest(conkey) from pg_constraint where conrelid = t.oid and contype = 'p')
    order by attname),
  'constraints', array(
    select jsonb_build_object(
      'name', k.conname,
      'definition', pg_get_constraintdef(k.oid),
      'is_primary', k.contype = 'p',
      'references', (select relname from own where oid = k.confrelid),
      'is_relied_on', k.contype <> 'f' and exists (select from dependencies_of_others where refobjid in (k.oid, k.conindid) and refobjid <> 0))
    from pg_constraint k where k.conrelid = t.oid and (k.contype in ('p', 'u', 'c') or k.confrelid in (select oid from own))),
  'indexes', (
    select coalesce(jsonb_object_agg(i.relname, pg_get_indexdef(i.oid, 0, true)), '{}')
    from pg_index x join pg_class i on i.oid = x.indexrelid
    where x.indrelid = t.oid and not exists (select from pg_constraint where conindid = i.oid and contype <> 'f')),
  'grants', array(
    select jsonb_build_object(
      'privilege', g.privilege_type,
      'column', acl.attname,
      'grantee', case g.grantee when 0 then 'public' else g.grantee::regrole::text end,
      'is_grantable', g.is_grantable)
    from (select null::name as attname, t.relacl as items union all select attname, attacl from columns where attrelid = t.oid) acl,
      aclexplode(acl.items) g
    where g.grantee <> t.relowner),
  'dependents', array(
    select jsonb_build_object(
      'description', replace(pg_describe_object(d.classid, d.objid, 0), 'rule _RETURN on ', ''),
      'column', (select attname from columns where attrelid = t.oid and attnum = d.refobjsubid),
      'foreign_key', (
        select jsonb_build_array(format('%s.%I', r.relnamespace::regnamespace, r.relname), array(
          select jsonb_build_array(
            (select attname from pg_attribute where attrelid = k.conrelid and attnum = pair.theirs),
            (select attname from columns where attrelid = t.oid and attnum = pair.ours))
          from unnest(k.conkey, k.confkey) as pair (theirs, ours)))
        from pg_constraint k join pg_class r on r.oid = k.conrelid
        where d.classid = 'pg_constraint'::regclass and k.oid = d.objid and k.contype = 'f'))
    from dependencies_of_others d
    where (d.refclassid, d.refobjid) in (('pg_class'::regclass, t.oid), ('pg_type'::regclass, t.reltype))),
  'comment', obj_description(t.oid, 'pg_class'))
from own t;

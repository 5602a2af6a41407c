-- A few hundred rows a month, from which any later metric is exact. The latest stored month is counted again.
{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='month') }}

with recent as (
    select * from {{ ref('scored') }}
    {% if is_incremental() %}
    where month >= (select coalesce(max(month), date '1900-01-01') from {{ this }})
    {% endif %}
)

select * from logit_counts('recent', churn, p, by := struct_pack(month, region))

{{ config(materialized='ephemeral') }}

select * from {{ ref('scored') }} where month = date '2026-01-01'

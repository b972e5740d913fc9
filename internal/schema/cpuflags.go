package schema

import "strings"

// CPUIDFlags lists the flags of cpu.cpuid that nfd-worker v0.19 can publish, on any
// architecture.
func CPUIDFlags() []string {
	return strings.Fields(cpuidX86 + cpuidArm64 + cpuidArm + cpuidPower + cpuidS390)
}

// KernelFlags lists the flags of hw.isa that Linux is known to print in /proc/cpuinfo.
// The probe publishes whatever the kernel prints, also what is not listed here.
func KernelFlags() []string {
	return strings.Fields(kernelX86 + kernelArm64 + kernelArm + kernelS390 + kernelRISCV + kernelLoongArch + " altivec")
}

// FlagSynonyms lists the x86 flags whose names differ by more than case and
// punctuation. Each row has nfd-worker's name, the kernel's, and then any others in
// common use.
func FlagSynonyms() [][]string {
	return [][]string{
		{"AESNI", "aes"}, {"AMD3DNOW", "3dnow"}, {"AMD3DNOWEXT", "3dnowext"}, {"AMXTILE", "amx_tile", "amx"},
		{"AVX512F", "avx512f", "avx512"}, {"AVX512VNNI", "avx512_vnni", "vnni"}, {"BMI1", "bmi1", "bmi"},
		{"CETIBT", "ibt"}, {"CETSS", "user_shstk", "shstk"}, {"CLMUL", "pclmulqdq", "pclmul"}, {"CMPXCHG8", "cx8"},
		{"CPBOOST", "cpb"}, {"CX16", "cx16", "cmpxchg16b"}, {"FMA3", "fma"}, {"HTT", "ht"},
		{"IA32_ARCH_CAP", "arch_capabilities"}, {"LAHF", "lahf_lm"}, {"LBRVIRT", "lbrv"}, {"LZCNT", "abm"},
		{"MCAOVERFLOW", "overflow_recov"}, {"NRIPS", "nrip_save"}, {"SHA", "sha_ni"}, {"SPEC_CTRL_SSBD", "ssbd"},
		{"SSE3", "pni"}, {"SSE4", "sse4_1"}, {"SVML", "svm_lock"}, {"SVMNP", "npt"}, {"SYSEE", "sep"},
		{"TOPEXT", "topoext"}, {"TSCRATEMSR", "tsc_scale"}, {"X87", "fpu"},
	}
}

// nfd-worker takes the names for x86 from github.com/klauspost/cpuid, and has its own
// for the other architectures.
const (
	cpuidX86 = `
		ADX AESNI AMD3DNOW AMD3DNOWEXT AMXBF16 AMXCOMPLEX AMXFP16 AMXFP8 AMXINT8 AMXTF32 AMXTILE AMXTRANSPOSE APX_F AVX
		AVX10 AVX10_128 AVX10_256 AVX10_512 AVX2 AVX512BF16 AVX512BITALG AVX512BMM AVX512BW AVX512CD AVX512DQ AVX512ER
		AVX512F AVX512FP16 AVX512IFMA AVX512PF AVX512VBMI AVX512VBMI2 AVX512VL AVX512VNNI AVX512VP2INTERSECT
		AVX512VPOPCNTDQ AVXIFMA AVXNECONVERT AVXSLOW AVXVNNI AVXVNNIINT16 AVXVNNIINT8 BHI_CTRL BMI1 BMI2 CETIBT CETSS
		CLDEMOTE CLMUL CLZERO CMOV CMPCCXADD CMPSB_SCADBS_SHORT CMPXCHG8 CPBOOST CPPC CX16 EFER_LMSLE_UNS ENQCMD ERMS
		F16C FLUSH_L1D FMA3 FMA4 FP128 FP256 FRED FSRM FXSR FXSROPT GFNI HLE HRESET HTT HWA HYBRID_CPU HYPERVISOR
		IA32_ARCH_CAP IA32_CORE_CAP IBPB IBPB_BRTYPE IBRS IBRS_PREFERRED IBRS_PROVIDES_SMP IBS IBSBRNTRGT IBSFETCHSAM
		IBSFFV IBSOPCNT IBSOPCNTEXT IBSOPSAM IBSRDWROPCNT IBSRIPINVALIDCHK IBS_FETCH_CTLX IBS_OPDATA4 IBS_OPFUSE
		IBS_PREVENTHOST IBS_ZEN4 IDPRED_CTRL INT_WBINVD INVLPGB KEYLOCKER KEYLOCKERW LAHF LAM LBRVIRT LZCNT MCAOVERFLOW
		MCDT_NO MCOMMIT MD_CLEAR MMX MMXEXT MOVBE MOVDIR64B MOVDIRI MOVSB_ZL MOVU MPX MSRIRC MSRLIST MSR_PAGEFLUSH NRIPS
		NX OSXSAVE PCONFIG PMU_FIXEDCOUNTER_CYCLES PMU_FIXEDCOUNTER_INSTRUCTIONS PMU_FIXEDCOUNTER_REFCYCLES
		PMU_FIXEDCOUNTER_TOPDOWN_SLOTS POPCNT PPIN PREFETCHI PSFD RDPRU RDRAND RDSEED RDTSCP RRSBA_CTRL RTM
		RTM_ALWAYS_ABORT SBPB SERIALIZE SEV SEV_64BIT SEV_ALTERNATIVE SEV_DEBUGSWAP SEV_ES SEV_RESTRICTED SEV_SNP SGX
		SGXLC SGXPQC SHA SM3_X86 SM4_X86 SME SME_COHERENT SPEC_CTRL_SSBD SRBDS_CTRL SRSO_MSR_FIX SRSO_NO
		SRSO_USER_KERNEL_NO SSE SSE2 SSE3 SSE4 SSE42 SSE4A SSSE3 STIBP STIBP_ALWAYSON STOSB_SHORT SUCCOR SVM SVMDA
		SVMFBASID SVML SVMNP SVMPF SVMPFT SYSCALL SYSEE TBM TDX_GUEST TLB_FLUSH_NESTED TME TOPEXT TSA_L1_NO TSA_SQ_NO
		TSA_VERW_CLEAR TSCRATEMSR TSXLDTRK VAES VMCBCLEAN VMPL VMSA_REGPROT VMX VPCLMULQDQ VTE WAITPKG WBNOINVD WRMSRNS
		X86_64_V1 X86_64_V2 X86_64_V3 X86_64_V4 X87 XGETBV1 XOP XSAVE XSAVEC XSAVEOPT XSAVES`
	cpuidArm64 = `
		AES AFP ASIMD ASIMDDP ASIMDFHM ASIMDHP ASIMDRDM ATOMICS BF16 BTI CPUID CRC32 DCPODP DCPOP DGH DIT EBF16 ECV
		EVTSTRM FCMA FLAGM FLAGM2 FP FPHP FRINT I8MM ILRCPC JSCVT LRCPC MTE MTE3 PACA PACG PMULL RNG RPRES SB SHA1 SHA2
		SHA3 SHA512 SM3 SM4 SME SMEB16F32 SMEF16F32 SMEF32F32 SMEF64F64 SMEFA64 SMEI16I64 SMEI8I32 SSBS SVE SVE2 SVEAES
		SVEBF16 SVEBITPERM SVEEBF16 SVEF32MM SVEF64MM SVEI8MM SVEPMULL SVESHA3 SVESM4 USCAT WFXT`
	cpuidArm = `
		26BIT AES CRC32 CRUNCH EDSP EVTSTRM FASTMUL FPA HALF IDIVA IDIVT IWMMXT JAVA LPAE NEON PMULL SHA1 SHA2 SWP THUMB
		THUMBEE TLS VFP VFPD32 VFPv3 VFPv3D16 VFPv4`
	cpuidPower = `
		4xxMAC ALTIVEC ARCHPMU ARCH_2_05 ARCH_2_06 ARCH_2_07 ARCH_3_00 ARCH_3_1 BOOKE CELLBE DARN DFP DSCR EBB EFPDOUBLE
		EFPFLOAT FPU HTM HTM-NO-SUSPEND HTM-NOSC IC_SNOOP IEEE128 ISEL MMA MMU NOTB PA6T POWER4 POWER5 POWER5+ POWER6X
		PPC32 PPC601 PPC64 PPCLE SCV SMT SPE TAR TRUE_LE UCACHE VCRYPTO VSX`
	cpuidS390 = `
		DFLT DFP EDAT EIMM ESAN3 ETF3EH GS HIGHGPRS LDISP MSA NNPA PCIMIO SIE SORT STFLE TE VX VXD VXE VXE2 VXP VXP2
		ZARCH`
)

// These are the names in Linux 6.12, with a few of earlier and later kernels.
const (
	kernelX86 = `
		3dnow 3dnowext 3dnowprefetch abm acc_power ace ace2 ace2_en ace_en acpi adx aes amd_dcm amd_lbr_pmc_freeze
		amd_lbr_v2 amd_ppin amx_bf16 amx_int8 amx_tile aperfmperf apic arat arch_capabilities arch_lbr arch_perfmon art
		avic avx avx2 avx512_4fmaps avx512_4vnniw avx512_bf16 avx512_bitalg avx512_fp16 avx512_vbmi2 avx512_vnni
		avx512_vp2intersect avx512_vpopcntdq avx512bw avx512cd avx512dq avx512er avx512f avx512ifma avx512pf avx512vbmi
		avx512vl avx_vnni bmi1 bmi2 bpext brs bts bus_lock_detect cat_l2 cat_l3 cdp_l2 cdp_l3 centaur_mcr cid cldemote
		clflush clflushopt clwb clzero cmov cmp_legacy constant_tsc cpb cppc cpuid cpuid_fault cqm cqm_llc cqm_mbm_local
		cqm_mbm_total cqm_occup_llc cr8_legacy cx16 cx8 cxmmx cyrix_arr dca de debug_swap decodeassists ds_cpl dtes64
		dtherm dts eagerfpu enqcmd epb ept ept_ad erms est extapic extd_apicid f16c flexpriority flush_l1d flushbyasid
		fma fma4 fpu fred fsgsbase fsrm fxsr fxsr_opt gfni hfi hle ht hw_pstate hwp hwp_act_window hwp_epp hwp_notify
		hwp_pkg_req hypervisor ia64 ibpb ibrs ibrs_enhanced ibs ibt ida intel_ppin intel_pt intel_stibp invpcid
		invpcid_single irperf k6_mtrr kaiser la57 lahf_lm lam lbrv lm longrun lrti lwp mba mca mce md_clear misalignsse
		mmx mmxext monitor movbe movdir64b movdiri mp mpx msr mtrr mwaitx nodeid_msr nonstop_tsc nonstop_tsc_s3 nopl npt
		nrip_save nx ospke osvw overflow_recov pae pat pausefilter pbe pcid pclmulqdq pconfig pdcm pdpe1gb pebs
		perfctr_core perfctr_llc perfctr_nb perfmon_v2 pfthreshold pge phe phe_en pku pln pmm pmm_en pn pni popcnt
		proc_feedback pse pse36 pti pts ptsc rapl rdpid rdpru rdrand rdseed rdt_a rdtscp recovery rep_good retpoline
		retpoline_amd ring3mwait rng rng_en rsb_ctxsw rtm sdbg sep serialize sev sev_es sev_snp sgx sgx_lc sha_ni skinit
		smap smca sme smep smx spec_ctrl split_lock_detect ss ssbd sse sse2 sse4_1 sse4_2 sse4a ssse3 stibp succor svm
		svm_lock svsm syscall tbm tce tdx_guest tdx_host_platform tm tm2 tme topoext tpr_shadow tsc tsc_adjust
		tsc_deadline_timer tsc_known_freq tsc_reliable tsc_scale tsxldtrk umip up user_shstk v_spec_ctrl v_vmsave_vmload
		vaes vgif virt_ssbd vmcb_clean vme vmmcall vmx vnmi vpclmulqdq vpid waitpkg wbnoinvd wdt x2apic x2avic xgetbv1
		xop xsave xsavec xsaveerptr xsaveopt xsaves xtopology xtpr`
	kernelArm64 = `
		aes afp asimd asimddp asimdfhm asimdhp asimdrdm atomics bf16 bti cmpbr cpuid crc32 cssc dcpodp dcpop dgh dit
		ebf16 ecv evtstrm f8cvt f8dp2 f8dp4 f8e4m3 f8e5m2 f8fma f8mm4 f8mm8 faminmax fcma flagm flagm2 fp fphp fpmr
		fprcvt frint gcs hbc i8mm ilrcpc jscvt lrcpc lrcpc3 lse128 lut mops mte mte3 paca pacg pmull poe rng rpres rprfm
		sb sha1 sha2 sha3 sha512 sm3 sm4 sme sme2 sme2p1 sme2p2 smeaes smeb16b16 smeb16f32 smebi32i32 smef16f16
		smef16f32 smef32f32 smef64f64 smef8f16 smef8f32 smefa64 smei16i32 smei16i64 smei8i32 smelutv2 smesbitperm
		smesf8dp2 smesf8dp4 smesf8fma smesfexpa smesmop4 smestmop ssbs sve sve2 sve2p1 sve2p2 sveaes sveaes2 sveb16b16
		svebf16 svebfscale svebitperm sveebf16 sveeltperm svef16mm svef32mm svef64mm svei8mm svepmull svesha3 svesm4
		uscat wfxt`
	kernelArm = `
		26bit aes asimdbf16 asimddp asimdfhm asimdhp crc32 crunch edsp evtstrm fastmult fpa fphp half i8mm idiva idivt
		iwmmxt java lpae neon pmull sb sha1 sha2 ssbs swp thumb thumbee tls vfp vfpd32 vfpv3 vfpv3d16 vfpv4`
	kernelS390 = `
		dflt dfp edat eimm esan3 etf3eh gs highgprs ldisp msa nnpa pcimio sie sort stfle te vx vxd vxe vxe2 vxp vxp2
		zarch`
	kernelRISCV = `
		a c d f h i m q s smaia smstateen ssaia sscofpmf sstc svinval svnapot svpbmt svvptc u v zacas zawrs zba zbb zbc
		zbkb zbkc zbkx zbs zca zcb zcd zcf zcmop zfa zfh zfhmin zicbom zicboz zicntr zicond zicsr zifencei zihintntl
		zihintpause zihpm zimop zknd zkne zknh zkr zksed zksh zkt ztso zvbb zvbc zve32f zve32x zve64d zve64f zve64x zvfh
		zvfhmin zvkb zvkg zvkned zvknha zvknhb zvksed zvksh zvkt`
	kernelLoongArch = `
		complex cpucfg crc32 crypto fpu lam lasx lbt_arm lbt_mips lbt_x86 lspw lsx lvz ptw ual`
)
